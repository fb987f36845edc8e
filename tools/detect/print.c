#include "tools/detect/print.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

print_style print_style_named(const char *name) {
    const char *const names[] = {NULL, "table", "jsonl", "csv", "summary"};
    for (print_style style = PRINT_TABLE; style <= PRINT_SUMMARY; style++)
        if (strcasecmp(name, names[style]) == 0)
            return style;
    exit_usage("--print cannot be \"%s\"; give table, jsonl, csv or summary", name);
}

print_style print_style_settled(print_style style) {
    return style != PRINT_USUAL ? style : isatty(STDOUT_FILENO) ? PRINT_TABLE : PRINT_JSONL;
}

static const char *kind_name(const peaktag_event *event) {
    static const char *const names[] = {NULL, "peak", "best", "gap", "fault"};
    return event->kind <= PEAKTAG_EVENT_FAULT ? names[event->kind] : NULL;
}

/* Names and messages are UTF-8 with no control characters, so two characters need escaping. */
static void print_json(const peaktag_event *event) {
    printf("{\"event\":\"%s\"", kind_name(event));
    if (event->reference) {
        printf(",\"channel\":%u,\"reference\":", event->channel);
        write_in_quotes(stdout, "", event->reference, '\\');
    }
    if (event->kind == PEAKTAG_EVENT_BEST)
        printf(",\"frame\":%" PRIu64, event->frame);
    printf(",\"offset\":%" PRIu64, event->offset);
    if (event->kind == PEAKTAG_EVENT_PEAK)
        printf(
            ",\"fraction\":%.4f,\"frequency\":%.10g,\"score\":%.6g,\"phase\":%.4f,"
            "\"gain\":%.6g,\"snr_db\":%.2f,\"peak_snr_db\":%.2f,\"stronger\":%u,\"cn0_dbhz\":%.2f",
            event->fraction, event->frequency, event->score, event->phase, event->gain,
            event->snr_db, event->peak_snr_db, event->stronger, event->cn0_dbhz);
    if (event->kind == PEAKTAG_EVENT_BEST)
        printf(",\"frequency\":%.10g,\"score\":%.6g", event->frequency, event->score);
    if (event->has_delay)
        printf(",\"delay\":%.4f", event->delay);
    if (event->has_drift)
        printf(",\"drift\":%.8g", event->drift);
    if (event->has_errors)
        printf(",\"errors\":%u,\"inverted\":%s", event->errors, event->inverted ? "true" : "false");
    if (event->burst_length > 0)
        printf(",\"burst_offset\":%" PRIu64 ",\"burst_length\":%u,\"burst_is_short\":%s",
               event->burst_offset, event->burst_length, event->burst_is_short ? "true" : "false");
    if (event->kind == PEAKTAG_EVENT_GAP)
        printf(",\"lost\":%" PRIu64, event->lost);
    if (event->cause) {
        printf(",\"cause\":");
        write_in_quotes(stdout, "", event->cause, '\\');
    }
    if (event->has_time)
        printf(",\"time_ns\":%" PRId64, event->time_ns);
    puts("}");
}

/* A spreadsheet reads a cell that starts like a formula or a number as one, quoted or not. A
 * leading apostrophe keeps it text. */
void print_csv_text(const char *text) {
    const bool risky = strchr("=+-@.' 0123456789", *text) || strcasecmp(text, "true") == 0 ||
                       strcasecmp(text, "false") == 0;
    write_in_quotes(stdout, risky ? "'" : "", text, '"');
}

/* Writes a comma, and then the value if the event has it. */
#define CELL(has, format, value) ((has) ? printf("," format, value) : putchar(','))

static void print_csv(const peaktag_event *event) {
    const bool named = event->reference, peak = event->kind == PEAKTAG_EVENT_PEAK;
    printf("%s", kind_name(event));
    CELL(named, "%u", event->channel);
    putchar(',');
    if (named)
        print_csv_text(event->reference);
    printf(",%" PRIu64, event->offset);
    if (peak)
        printf(",%.4f,%.10g,%.6g,%.4f,%.6g,%.2f,,", event->fraction, event->frequency, event->score,
               event->phase, event->gain, event->snr_db);
    else if (event->kind == PEAKTAG_EVENT_BEST)
        printf(",,%.10g,%.6g,,,,%" PRIu64 ",", event->frequency, event->score, event->frame);
    else
        printf(",,,,,,,,%" PRIu64, event->lost);
    CELL(event->has_time, "%" PRId64, event->time_ns);
    CELL(peak, "%.2f", event->peak_snr_db);
    CELL(peak, "%u", event->stronger);
    CELL(event->has_delay, "%.4f", event->delay);
    CELL(event->burst_length > 0, "%" PRIu64, event->burst_offset);
    CELL(event->burst_length > 0, "%u", event->burst_length);
    CELL(event->burst_length > 0, "%u", event->burst_is_short);
    CELL(peak, "%.2f", event->cn0_dbhz);
    CELL(event->has_drift, "%.8g", event->drift);
    CELL(event->has_errors, "%u", event->errors);
    CELL(event->has_errors, "%u", event->inverted);
    putchar('\n');
}

static void end_row(const printer *self, const peaktag_event *event) {
    if (event->has_delay)
        printf(" %12.3f", event->delay);
    else if (self->has_delays)
        printf(" %12s", "");
    printf("  %s\n", event->reference);
}

static void print_row(printer *self, const peaktag_event *event) {
    if (!self->has_heading)
        printf("%12s %12s %2s %12s %9s %s%s  reference\n", "offset", "seconds", "ch", "frequency",
               "score", self->best ? "     frame" : "fraction  phase       gain snr_db peak_snr_db",
               self->has_delays ? "        delay" : "");
    self->has_heading = true;
    printf("%12" PRIu64 " %12.6f ", event->offset, (double)event->offset / self->sample_rate);
    if (event->cause) {
        printf("fault, %s\n", event->cause);
        return;
    }
    if (event->kind == PEAKTAG_EVENT_GAP) {
        printf("gap, %" PRIu64 " samples known lost\n", event->lost);
        return;
    }
    printf("%2u %12.1f %9.4g ", event->channel, event->frequency, event->score);
    if (self->best)
        printf("%10" PRIu64, event->frame);
    else
        printf("%+8.2f %+6.2f %10.4g %6.1f %11.1f", event->fraction, event->phase, event->gain,
               event->snr_db, event->peak_snr_db);
    end_row(self, event);
}

void print_begin(printer *self, const peaktag_info *info) {
    self->style = print_style_settled(self->style);
    self->sample_rate = info->sample_rate;
    self->best = strcmp(info->report, "best") == 0;
    self->has_delays = info->live_references > 0;
    if (self->style == PRINT_CSV)
        puts("event,channel,reference,offset,fraction,frequency,score,phase,gain,snr_db,frame,lost,"
             "time_ns,peak_snr_db,stronger,delay,burst_offset,burst_length,burst_is_short,cn0_dbhz,"
             "drift,errors,inverted");
}

bool print_events(printer *self, const peaktag_event *events, size_t count) {
    for (const peaktag_event *event = events; event < events + count; event++) {
        if (self->tallies || self->style == PRINT_SUMMARY)
            tally_add(&self->found, event);
        if (self->error || !kind_name(event))
            continue;
        switch (self->style) {
        case PRINT_TABLE: print_row(self, event); break;
        case PRINT_CSV: print_csv(event); break;
        case PRINT_SUMMARY: break;
        default: print_json(event);
        }
    }
    if (!self->error && count > 0 && (fflush(stdout) != 0 || ferror(stdout)))
        self->error = errno;
    return !self->error;
}

void print_summary(const printer *self) {
    const tally *found = &self->found;
    if (self->style != PRINT_SUMMARY || found->count == 0)
        return;
    printf("%10s %2s %12s %12s %9s%s%s  reference\n", "count", "ch", "offset", "frequency", "score",
           self->best ? "" : " peak_snr_db cn0_dbhz", self->has_delays ? "        delay" : "");
    for (const tally_row *row = found->rows; row < found->rows + found->count; row++) {
        const peaktag_event *best = &row->best;
        printf("%10" PRIu64 " %2u %12" PRIu64 " %12.1f %9.4g", row->count, best->channel,
               best->offset, best->frequency, best->score);
        if (!self->best)
            printf(" %11.1f %8.1f", best->peak_snr_db, best->cn0_dbhz);
        end_row(self, best);
    }
}

int print_finish(printer *self, int status) {
    free(self->found.rows);
    errno = self->error;
    return finish_output(status);
}
