// Boost.Compute's algorithms, against the standard library's.
#define CL_TARGET_OPENCL_VERSION 120
#include <algorithm>
#include <boost/compute/algorithm.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/lambda.hpp>
#include <iostream>
#include <numeric>
#include <random>

namespace compute = boost::compute;
using Words = std::vector<int>;

static int checked, wrong;

static void check(const char *name, bool holds) {
    checked++;
    wrong += !holds;
    if (!holds) std::cout << name << " is wrong\n";
}

static Words fetch(compute::vector<int>::iterator begin, compute::vector<int>::iterator end) {
    Words words(end - begin);
    compute::copy(begin, end, words.begin());
    return words;
}

int main() {
    using compute::lambda::_1;
    check("the platform", compute::system::default_device().platform().name() == "vulcl");
    std::mt19937 random(8);
    Words words(50001), expected(words.size());
    for (int &word : words) word = int(random() % 20001) - 10000;
    compute::vector<int> in(words.begin(), words.end()), out(words.size());

    int sum = 0;
    compute::reduce(in.begin(), in.end(), &sum);
    check("reduce", sum == std::accumulate(words.begin(), words.end(), 0));
    check("min_element", *compute::min_element(in.begin(), in.end()) == *std::min_element(words.begin(), words.end()));
    check("find", compute::find(in.begin(), in.end(), words[777]) - in.begin() ==
                      std::find(words.begin(), words.end(), words[777]) - words.begin());

    compute::inclusive_scan(in.begin(), in.end(), out.begin());
    std::partial_sum(words.begin(), words.end(), expected.begin());
    check("inclusive_scan", fetch(out.begin(), out.end()) == expected);

    compute::transform(in.begin(), in.end(), out.begin(), _1 * _1 - 3);
    std::transform(words.begin(), words.end(), expected.begin(), [](int x) { return x * x - 3; });
    check("transform", fetch(out.begin(), out.end()) == expected);

    Words positive;
    std::copy_if(words.begin(), words.end(), std::back_inserter(positive), [](int x) { return x > 0; });
    check("copy_if", fetch(out.begin(), compute::copy_if(in.begin(), in.end(), out.begin(), _1 > 0)) == positive);

    BOOST_COMPUTE_FUNCTION(bool, is_nearer_zero, (int a, int b), { return abs(a) < abs(b); });
    compute::stable_sort(in.begin(), in.end(), is_nearer_zero);
    std::stable_sort(words.begin(), words.end(), [](int a, int b) { return std::abs(a) < std::abs(b); });
    check("stable_sort", fetch(in.begin(), in.end()) == words);

    compute::sort(in.begin(), in.end());
    std::sort(words.begin(), words.end());
    check("sort", fetch(in.begin(), in.end()) == words);

    words.erase(std::unique(words.begin(), words.end()), words.end());
    check("unique", fetch(in.begin(), compute::unique(in.begin(), in.end())) == words);

    std::cout << checked - 1 << " algorithms match the standard library's\n";
    return wrong != 0;
}
