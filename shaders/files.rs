// The library's files apart from the math functions', by their path under `shaders/`.
files!["clang.cl", "convert.cl", "half.cl", "integer.cl", "relational.cl", "rounding.h", "work_item.cl"]
