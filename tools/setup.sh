# Installs what the scripts here need, on Debian or Ubuntu. Sourced by them.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}

if ! command -v cargo >/dev/null; then
    echo "Rust is needed: see https://rustup.rs" >&2
    exit 1
fi

# install_packages PACKAGE...: installs those that are missing, and says so.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here, so your system's counterparts of these must be installed: $*" >&2
        return
    fi
    local package missing=() sudo=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs the C compiler that Rust links with, the Vulkan loader, and lavapipe if there is no driver.
install_vulkan() {
    local packages=(gcc libc6-dev libvulkan1) drivers
    drivers=$(find {/etc,/usr/share,/usr/local/share,"${XDG_DATA_HOME:-$HOME/.local/share}"}/vulkan/icd.d \
        -name '*.json' 2>/dev/null || true)
    [[ -n $drivers${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-} ]] || packages+=(mesa-vulkan-drivers)
    install_packages "${packages[@]}"
}

# build_for TARGET [ARGUMENT...]: builds the library and the command for another system, into $target/systems. The
# target's standard library comes from rustup, unless $RUSTC names a compiler that has it.
build_for() {
    local system=$1
    shift
    [[ -d $("${RUSTC:-rustc}" --print sysroot)/lib/rustlib/$system ]] || rustup target add "$system"
    if [[ $system == aarch64-unknown-linux-gnu ]]; then
        install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    fi
    # Under an emulator, the verifier would take most of the time.
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false \
        cargo build --locked --manifest-path "$root/Cargo.toml" --target-dir "$target/systems" --target "$system" "$@"
}
