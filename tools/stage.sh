# Builds vulcl, and lays out the files that every way of installing it has. Sourced by install and package.
# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml" | head -n 1)

# stage PROFILE FOLDER: fills FOLDER as a prefix. No file in it names that folder, so it can be moved.
stage() {
    local built=$target/${1/#dev/debug} prefix=$2 doc=$2/share/doc/vulcl
    cargo build --profile "$1" --locked --manifest-path "$root/Cargo.toml" >&2
    install -D -s -t "$prefix/bin" "$built/vulcl"
    install -D -s -m 644 -t "$prefix/lib" "$built/libvulcl.so"
    # In a folder of its own, it stands in for the ICD loader only where someone asks for that.
    mkdir -p "$prefix/lib/vulcl" "$prefix/lib/pkgconfig"
    ln -s ../libvulcl.so "$prefix/lib/vulcl/libOpenCL.so.1"
    install -D -m 644 -t "$prefix/include" "$root"/include/*.h
    cat >"$prefix/lib/pkgconfig/vulcl.pc" <<END
prefix=\${pcfiledir}/../..
libdir=\${prefix}/lib
includedir=\${prefix}/include
dropindir=\${libdir}/vulcl

Name: vulcl
Description: OpenCL on any Vulkan GPU
Version: $version
Libs: -L\${libdir} -lvulcl
Cflags: -I\${includedir}
END
    "$built/vulcl" write-share "$prefix/share"
    install -D -m 644 -t "$doc" "$root"/{README.md,CHANGELOG.md,LICENSE-APACHE,LICENSE-MIT,third_party/NOTICES.txt}
    install -D -m 644 -t "$doc/docs" "$root"/docs/*.*
}
