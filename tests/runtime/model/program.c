/* Where a program's boxes lie. */
#include "program.h"

size_t box_offset(const Box *box) {
    return box->origin[0] + box->origin[1] * box->row_pitch + box->origin[2] * box->slice_pitch;
}

size_t box_length(const Box *box, const size_t region[3]) {
    return region[0] + (region[1] - 1) * box->row_pitch + (region[2] - 1) * box->slice_pitch;
}

Span span_of(const Program *program, const Box *box, const size_t region[3]) {
    if (box->object == NONE) return (Span){NONE};
    Span span = {.root = box->object, .start = box_offset(box)};
    while (program->steps[span.root].from.object != NONE) {
        const Box *place = &program->steps[span.root].from;
        span.start += box_offset(place);
        span.root = place->object;
    }
    span.end = span.start + box_length(box, region);
    return span;
}

Span object_span(const Program *program, int object) {
    const Step *maker = &program->steps[object];
    return span_of(program, &maker->to, maker->region);
}

bool spans_meet(Span a, Span b) { return a.root == b.root && a.start < b.end && b.start < a.end; }

bool has_texels(const Program *program, int object) {
    const Step *maker = &program->steps[object];
    if (maker->kind == MAP) maker = &program->steps[maker->from.object];
    return maker->kind == IMAGE;
}
