// The math library's files, by their path under `shaders/`.
files!["math/basic.cl"]
