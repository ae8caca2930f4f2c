"""Unpacks drivers from Debian into the build folder. None of them is installed on the system."""

import shutil
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
RELEASE = "trixie"
PACKAGES = ["mesa-vulkan-drivers", "mesa-drm-shim", "vulkan-tools", "vulkan-validationlayers"]
LIBRARIES = {"amd64": "usr/lib/x86_64-linux-gnu", "arm64": "usr/lib/aarch64-linux-gnu"}


def run(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, check=True, cwd=cwd, stdout=subprocess.DEVNULL)


def from_setup(function: str, *arguments: str) -> None:
    """Calls a function of tools/setup.sh."""
    run("bash", "-c", f'source "$0"; {function} "$@"', HERE.parent / "setup.sh", *arguments)


def once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills a folder, unless an earlier run finished that."""
    mark = folder / "complete"
    if not mark.exists():
        print(f"Fetching {folder.name}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        mark.touch()
    return folder


def mirror() -> str:
    """The Debian mirror that the system uses."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    found = subprocess.run(query, check=True, capture_output=True, text=True).stdout.split()
    if not found:
        raise SystemExit("tools/check-drivers needs a Debian system whose package lists are there: run apt-get update")
    return found[0]


class Apt:
    """An apt of our own, for the newer release and its backports."""

    def __init__(self, folder: Path, architecture: str) -> None:
        self.folder = folder
        for name in ("lists/partial", "archives/partial", "none"):
            (folder / name).mkdir(parents=True)
        (folder / "status").touch()
        source = f"[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror()} {RELEASE}"
        lines = [f"deb {source} main", f"deb {source}-backports main", f"deb-src {source}-backports main"]
        (folder / "sources.list").write_text("\n".join(lines) + "\n")
        options = {
            "Dir::Etc::sourcelist": folder / "sources.list",
            "Dir::Etc::sourceparts": folder / "none",
            "Dir::State": folder,
            "Dir::State::status": folder / "status",
            "Dir::Cache": folder,
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
        }
        self.command = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
        self.get("update")

    def get(self, *arguments: str) -> None:
        run(*self.command, *arguments, cwd=self.folder)


def mesa(folder: Path, architecture: str) -> Path:
    """The root of a system with Mesa's drivers, their kernel shims and the validation layer."""

    def fill(root: Path) -> None:
        apt = Apt(root / "apt", architecture)
        apt.get("install", "--download-only", "--target-release", f"{RELEASE}-backports", *PACKAGES)
        for package in sorted((apt.folder / "archives").glob("*.deb")):
            run("dpkg-deb", "--extract", package, root)
        (root / "lib").symlink_to("usr/lib")
        if architecture == "amd64":
            build_intel_shim(apt, root / LIBRARIES[architecture])
        else:
            adapt_raspberry_pi_shim(root / LIBRARIES[architecture])
        compiler = "gcc" if architecture == "amd64" else "aarch64-linux-gnu-gcc"
        for name in ("timelines", "v3d"):
            run(
                compiler, "-shared", "-fPIC", HERE / f"{name}.c", "-o", root / LIBRARIES[architecture] / f"lib{name}.so"
            )
        shutil.rmtree(apt.folder)

    if architecture == "arm64":
        from_setup("install_packages", "qemu-user-static", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross")
    return once(folder / f"mesa-{architecture}", fill)


def build_intel_shim(apt: Apt, libraries: Path) -> None:
    """Debian leaves this one out, so it is built from the same Mesa's source."""
    from_setup("install_packages", "python3-mako", "libdrm-dev", "xz-utils")
    apt.get("source", "--download-only", "mesa")
    top = apt.folder
    parts = ["include", *(f"src/{part}" for part in ("drm-shim", "util", "c11", "compiler", "intel"))]
    archive = next(top.glob("mesa_*.orig.tar.xz"))
    run("tar", "xf", archive, "--strip-components=1", "--wildcards", *(f"mesa-*/{part}" for part in parts), cwd=top)

    devices = top / "src/intel/dev"
    run("/usr/bin/python3", "gen_wa_helpers.py", "mesa_defs.json", "intel_wa.h", "intel_wa.c", cwd=devices)
    run("/usr/bin/python3", "intel_device_info_gen_h.py", "intel_device_info_gen.h", cwd=devices)
    # These would bring in a JSON parser and the logger, and the shim needs neither.
    (top / "absent.c").write_text("int intel_device_info_from_json() { return 0; }\nvoid mesa_log() {}\n")
    sources = {
        "intel/tools": "intel_noop_drm_shim",
        "intel/dev": "intel_device_info i915/intel_device_info intel_debug intel_wa",
        "drm-shim": "device drm_shim",
        "c11/impl": "threads_posix",
        "util": "anon_file futex hash_table os_file os_misc ralloc set simple_mtx u_call_once u_debug vma",
    }
    present = "PTHREAD STRUCT_TIMESPEC ENDIAN_H MEMFD_CREATE LINUX_FUTEX_H SECURE_GETENV SYSCONF REALLOCARRAY"
    present += " FUNC_ATTRIBUTE_VISIBILITY FUNC_ATTRIBUTE_PACKED"
    flags = "-w -shared -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -Wl,--gc-sections"
    flags += " -D_GNU_SOURCE -DNDEBUG -DMESA_DEBUG=0 -DUSE_GCC_ATOMIC_BUILTINS"
    flags += " -Iinclude -Iinclude/drm-uapi -Isrc -Isrc/util -Isrc/intel -Isrc/intel/dev"
    run(
        "gcc",
        *flags.split(),
        *(f"-DHAVE_{name}" for name in present.split()),
        "absent.c",
        *(f"src/{part}/{name}.c" for part, names in sources.items() for name in names.split()),
        *("-o", libraries / "libintel_noop_drm_shim.so", "-ldrm", "-lm"),
        cwd=top,
    )


def adapt_raspberry_pi_shim(libraries: Path) -> None:
    """The shim has the two identity registers of a Pi 4. A copy gets those of a Pi 5."""
    pi4, pi5 = struct.pack("<II", 0x04443356, 0x81001422), struct.pack("<II", 0x07443356, 0x81001431)
    shim = (libraries / "libv3d_noop_drm_shim.so").read_bytes()
    if pi4 not in shim:
        raise SystemExit("this Mesa's V3D shim has other identity registers")
    (libraries / "libv3d71_noop_drm_shim.so").write_bytes(shim.replace(pi4, pi5))


def swiftshader(folder: Path) -> Path:
    """The manifest of the SwiftShader that comes with Chromium."""

    def fill(root: Path) -> None:
        run("apt-get", "-qq", "-oAPT::Sandbox::User=root", "download", "chromium-common", cwd=root)
        package = next(root.glob("*.deb"))
        run("dpkg-deb", "--extract", package, root)
        package.unlink()

    from_setup("install_packages", "vulkan-validationlayers", "vulkan-tools")
    return once(folder / "swiftshader", fill) / "usr/lib/chromium/vk_swiftshader_icd.json"
