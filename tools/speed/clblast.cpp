// Times CLBlast's GEMM and GEMV on two OpenCL platforms, with the second one's tuning parameters on both.
//
//     c++ -O2 tools/speed/clblast.cpp -o clblast-speed -lclblast -lOpenCL
//     ./clblast-speed vulcl NVIDIA
#define CL_TARGET_OPENCL_VERSION 120
#include <algorithm>
#include <chrono>
#include <clblast.h>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

using namespace clblast;

static void require(bool holds, const char *what) {
    if (!holds) fprintf(stderr, "failed: %s\n", what), exit(1);
}

struct Driver {
    cl_device_id device = nullptr;
    cl_context context;
    cl_command_queue queue;

    explicit Driver(const char *wanted) {
        cl_platform_id platforms[16];
        cl_uint count = 0;
        char name[256], device_name[256];
        clGetPlatformIDs(16, platforms, &count);
        for (cl_uint i = 0; i < std::min(count, 16u) && !device; i++) {
            clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, nullptr);
            if (strstr(name, wanted)) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
        }
        require(device, "finding the platform");
        clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, nullptr);
        printf("%s on %s\n", name, device_name);
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        queue = clCreateCommandQueue(context, device, 0, nullptr);
    }
};

// C = A B, where A is n by n and B has this many columns.
template <typename T> static void compare(Driver (&sides)[2], const char *name, size_t n, size_t columns) {
    const Precision precision = sizeof(T) == 4 ? Precision::kSingle : Precision::kDouble;
    for (auto kernel : {"Copy", "Pad", "Transpose", "Padtranspose", "Xgemm", "XgemmDirect", "GemmRoutine", "Xgemv",
                        "XgemvFast", "XgemvFastRot"}) {
        std::unordered_map<std::string, size_t> parameters;
        require(RetrieveParameters(sides[1].device, kernel, precision, parameters) == StatusCode::kSuccess, kernel);
        require(OverrideParameters(sides[0].device, kernel, precision, parameters) == StatusCode::kSuccess, kernel);
    }
    std::vector<T> host[3] = {std::vector<T>(n * n), std::vector<T>(n * columns), std::vector<T>(n * columns)};
    std::minstd_rand random;
    for (auto &matrix : host) std::generate(matrix.begin(), matrix.end(), [&] { return T(random() % 2001) / 1000 - 1; });
    cl_mem buffers[2][3];
    for (int side : {0, 1})
        for (int i : {0, 1, 2})
            buffers[side][i] = clCreateBuffer(sides[side].context, CL_MEM_COPY_HOST_PTR, host[i].size() * sizeof(T),
                                              host[i].data(), nullptr);

    const int repeats = columns == 1 ? 20 : 2, rounds = 11;
    std::vector<double> times[2];
    for (int round = 0; round <= rounds; round++)
        for (int side : {0, 1}) {
            auto [a, b, c] = buffers[side];
            auto *queue = &sides[side].queue;
            auto start = std::chrono::steady_clock::now();
            for (int i = 0; i < repeats; i++) {
                auto status = columns == 1 ? Gemv<T>(Layout::kColMajor, Transpose::kNo, n, n, 1, a, 0, n, b, 0, 1, 0, c, 0, 1, queue)
                                           : Gemm<T>(Layout::kColMajor, Transpose::kNo, Transpose::kNo, n, n, n, 1, a, 0, n, b, 0, n, 0, c, 0, n, queue);
                require(status == StatusCode::kSuccess, name);
            }
            clFinish(*queue);
            std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
            if (round > 0) times[side].push_back(taken.count() / repeats);
        }

    for (int side : {0, 1}) {
        clEnqueueReadBuffer(sides[side].queue, buffers[side][2], CL_TRUE, 0, n * columns * sizeof(T), host[2].data(), 0,
                            nullptr, nullptr);
        for (size_t i = 0; i < n * columns; i += n * columns / 199) {
            double sum = 0;
            for (size_t k = 0; k < n; k++) sum += double(host[0][k * n + i % n]) * host[1][i / n * n + k];
            require(std::fabs(host[2][i] - sum) < (sizeof(T) == 4 ? 1e-3 : 1e-11), "checking the result");
        }
        for (cl_mem buffer : buffers[side]) clReleaseMemObject(buffer);
        std::sort(times[side].begin(), times[side].end());
    }
    double first = times[0][rounds / 2], second = times[1][rounds / 2];
    printf("%s %zu: %.3f ms, %.3f ms, ratio %.2f\n", name, n, first, second, second / first);
}

int main(int count, char **words) {
    require(count == 3, "usage: clblast-speed PLATFORM PEER");
    Driver sides[2] = {Driver(words[1]), Driver(words[2])};
    compare<float>(sides, "SGEMM", 4096, 4096);
    compare<double>(sides, "DGEMM", 4096, 4096);
    compare<float>(sides, "SGEMV", 8192, 1);
    compare<double>(sides, "DGEMV", 8192, 1);
}
