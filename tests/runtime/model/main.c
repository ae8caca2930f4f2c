/* The model test: random programs, compared byte for byte with a sequential model. It needs only a C
 * compiler:
 *
 *     cc -O2 -pthread -o model tests/runtime/model/?*.c /path/to/libvulcl.so
 *
 * vulcl's settings choose the devices, the memory and the faults. A memory limit must be at least 32M. */
#include "executor.h"
#include "generate.h"
#include <getopt.h>

static const char USAGE[] =
    "usage: model [OPTION]...\n"
    "  --seed N          the first program's seed; each next program has the next seed (1)\n"
    "  --commands N      run programs until they have made this many commands (one program)\n"
    "  --seconds N       or until this time has passed\n"
    "  --steps N         the length of a program (120)\n"
    "  --without A,B     leave these features out\n"
    "  --keep N,N        run only these steps of the one program, 100 times over\n"
    "  --sweep KIND      run the one program with VULCL_FAULT=KIND=1, then 2, and so on\n"
    "  --shrink SECONDS  the time to spend on making a failing program short (120)\n"
    "  --print           print the one program, and do not run it\n"
    "  --trace           print each step as it begins, and how each command ended\n"
    "features:";

/* The seconds after which a step counts as hung. */
enum { PATIENCE = 20 };

static struct {
    unsigned long seed;
    long commands;
    double seconds, shrink_seconds;
    int steps;
    unsigned without;
    const char *without_text, *keep, *sweep;
    bool prints;
} options = {.seed = 1, .steps = 120, .shrink_seconds = 120};

static Program program;

static _Noreturn void exit_with_usage(void) {
    fputs(USAGE, stderr);
    for (Feature feature = 0; feature < FEATURES; feature++) fprintf(stderr, " %s", FEATURE_NAMES[feature]);
    fputc('\n', stderr);
    exit(2);
}

static unsigned parse_features(const char *text) {
    unsigned bits = 0;
    for (char *rest = strdupa(text), *name; (name = strsep(&rest, ","));) {
        Feature feature = 0;
        while (feature < FEATURES && strcmp(name, FEATURE_NAMES[feature]) != 0) feature++;
        if (feature == FEATURES) exit_with_usage();
        bits |= 1u << feature;
    }
    return bits;
}

static void parse_options(int argc, char **argv) {
    static const struct option OPTIONS[] = {
        {"seed", required_argument, NULL, 's'},
        {"commands", required_argument, NULL, 'c'},
        {"seconds", required_argument, NULL, 't'},
        {"steps", required_argument, NULL, 'n'},
        {"without", required_argument, NULL, 'w'},
        {"keep", required_argument, NULL, 'k'},
        {"sweep", required_argument, NULL, 'f'},
        {"shrink", required_argument, NULL, 'r'},
        {"print", no_argument, NULL, 'p'},
        {"trace", no_argument, NULL, 'v'},
        {NULL},
    };
    for (int option; (option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 's': options.seed = strtoul(optarg, NULL, 10); break;
        case 'c': options.commands = atol(optarg); break;
        case 't': options.seconds = atof(optarg); break;
        case 'n': options.steps = atoi(optarg); break;
        case 'w': options.without_text = optarg; break;
        case 'k': options.keep = optarg; break;
        case 'f': options.sweep = optarg; break;
        case 'r': options.shrink_seconds = atof(optarg); break;
        case 'p': options.prints = true; break;
        case 'v': is_tracing = true; break;
        default: exit_with_usage();
        }
    }
    if (optind < argc || options.steps < 1 || options.steps > MAX_STEPS / 2) exit_with_usage();
    if (options.without_text) options.without = parse_features(options.without_text);
}

static void load_program(unsigned long seed) {
    generate(&program, seed, options.steps, options.without);
    if (!options.keep) return;
    for (int number = 1; number <= program.length; number++) program.steps[number].is_omitted = true;
    for (char *rest = strdupa(options.keep), *word; (word = strsep(&rest, ","));) {
        int number = atoi(word);
        if (number < 1 || number > program.length) exit_with_usage();
        program.steps[number].is_omitted = false;
    }
}

static bool is_enough(double start) {
    if (options.keep) return progress->programs >= 100;
    if (options.seconds > 0 && seconds(CLOCK_MONOTONIC) - start >= options.seconds) return true;
    if (options.commands > 0) return progress->commands >= options.commands;
    return options.seconds == 0;
}

static void run_programs(const void *unused) {
    double start = seconds(CLOCK_MONOTONIC);
    progress->seed = options.seed;
    open_session();
    for (;;) {
        load_program(progress->seed);
        execute(&program);
        progress->programs++;
        if (options.sweep || is_enough(start)) return;
        if (!options.keep) progress->seed++;
    }
}

static void print_command_line(const char *name) {
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "VULCL_", strlen("VULCL_")) == 0) fprintf(stderr, "%s ", *variable);
    fprintf(stderr, "%s --seed %lu --steps %d", name, program.seed, options.steps);
    if (options.without_text) fprintf(stderr, " --without %s", options.without_text);
    const char *separator = " --keep ";
    for (int number = 1; number <= program.length; number++) {
        if (program.steps[number].is_omitted) continue;
        fprintf(stderr, "%s%d", separator, number);
        separator = ",";
    }
    fputc('\n', stderr);
}

static void explain_failure(const char *name, Verdict verdict) {
    load_program(progress->seed);
    if (options.shrink_seconds == 0) return;
    if (!shrink(&program, verdict, options.shrink_seconds)) {
        fputs("The program does not fail by itself. Those before it may play a part.\n", stderr);
        return;
    }
    fputs("It shrinks to:\n", stderr);
    print_program(stderr, &program);
    print_command_line(name);
}

/* Copies the log of a failure to the standard error. Returns whether it tells of an injected fault. */
static bool read_log(FILE *log, Verdict verdict) {
    bool has_struck = false;
    char line[4096];
    rewind(log);
    while (fgets(line, sizeof line, log)) {
        if (strstr(line, "injected failure")) has_struck = true;
        if (verdict != PASSED) fputs(line, stderr);
    }
    return has_struck;
}

/* Ends when the fault's turn no longer comes. */
static Verdict sweep(void) {
    OK(setenv("VULCL_LOG", "info", true));
    for (int chance = 1;; chance++) {
        char fault[100];
        snprintf(fault, sizeof fault, "%s=%d", options.sweep, chance);
        OK(setenv("VULCL_FAULT", fault, true));
        FILE *log = tmpfile();
        Verdict verdict = supervise((Job){run_programs, NULL, PATIENCE, log});
        bool has_struck = read_log(log, verdict);
        fclose(log);
        if (verdict != PASSED) return verdict;
        if (has_struck) continue;
        printf("%s failed at each of %d points\n", options.sweep, chance - 1);
        CHECK(chance > 1);
        return PASSED;
    }
}

int main(int argc, char **argv) {
    parse_options(argc, argv);
    load_program(options.seed);
    if (options.prints) {
        print_program(stdout, &program);
        return 0;
    }
    OK(setenv("VULCL_DEVICES", "0", false));
    double start = seconds(CLOCK_MONOTONIC);
    Verdict verdict = options.sweep ? sweep() : supervise((Job){run_programs, NULL, PATIENCE, NULL});
    if (verdict != PASSED) {
        fprintf(stderr, "That was after %ld commands and %.1f s.\n", progress->commands,
                seconds(CLOCK_MONOTONIC) - start);
        explain_failure(argv[0], verdict);
        return 1;
    }
    printf("%ld commands of %ld programs matched the model in %.1f s. %ld commands failed and %ld calls were "
           "refused, as "
           "they may. Of %ld MiB compared, %.0f%% were known.\n",
           progress->commands, progress->programs, seconds(CLOCK_MONOTONIC) - start,
           progress->failed_commands, progress->refused_calls, progress->bytes_compared / MIB,
           100.0 * progress->bytes_known / progress->bytes_compared);
    return 0;
}
