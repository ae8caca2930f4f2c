# What Rust's standard library takes from the static part of Microsoft's runtime.

        .text
# GCC's stack probe has the same convention.
        .globl  __chkstk
__chkstk:
        jmp     ___chkstk_ms

        .data
# Panics point to the table of `type_info`, and never call through it.
        .globl  "??_7type_info@@6B@"
"??_7type_info@@6B@":
        .quad   0
        .globl  _fltused
_fltused:
        .long   0
