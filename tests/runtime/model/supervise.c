#include "supervise.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

Progress *progress;

static _Noreturn void be_child(Job job) {
    OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    if (job.log) EQUAL(dup2(fileno(job.log), STDERR_FILENO), STDERR_FILENO);
    job.work(job.data);
    exit(0);
}

static void report_place(FILE *log, const char *what) {
    fprintf(log, "seed %lu: %s. The threads were at steps", progress->seed, what);
    for (int thread = 0; thread < MAX_THREADS; thread++) fprintf(log, " #%d", progress->steps[thread]);
    fputc('\n', log);
    fflush(log);
}

Verdict supervise(Job job) {
    if (!progress)
        progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(progress != MAP_FAILED);
    fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) be_child(job);

    FILE *log = job.log ? job.log : stderr;
    long last_beats = -1;
    double last_change = 0;
    int status;
    while (waitpid(child, &status, WNOHANG) == 0) {
        double now = seconds(CLOCK_MONOTONIC);
        if (progress->beats != last_beats) {
            last_beats = progress->beats;
            last_change = now;
        } else if (now - last_change > job.patience) {
            OK(kill(child, SIGKILL));
            waitpid(child, &status, 0);
            report_place(log, "it hangs");
            return HUNG;
        }
        usleep(5000);
    }
    if (WIFSIGNALED(status)) report_place(log, strsignal(WTERMSIG(status)));
    return status == 0 ? PASSED : WRONG;
}
