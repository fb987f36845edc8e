#include "plugin/scan/listing.h"

#include "peaktag/protocols.h"
#include "plugin/plain_locale.h"
#include "plugin/settings/catalogue.h"
#include "plugin/settings/protocol.h"
#include "plugin/sized.h"

static int give_path(const char *found, char path[PATH_MAX]) {
    (void)snprintf(path, PATH_MAX, "%s", found ? found : "");
    return found ? PEAKTAG_OK : PEAKTAG_END;
}

int listing_path(const peaktag_setup *setup, uint32_t number, char path[PATH_MAX], bool *is_named) {
    __attribute__((cleanup(settings_free))) settings wanted = {0};
    TRY(settings_read_keys(&wanted, setup));
    TRY(protocols_read(&wanted));
    const protocol *named = wanted.protocols;
    for (uint32_t i = 0; named && i < number; i++)
        named = named->next;
    *is_named = wanted.protocols != NULL;
    if (*is_named)
        return give_path(named ? named->path : NULL, path);
    __attribute__((cleanup(catalogue_free))) catalogue all = {0};
    TRY(catalogue_list(&all));
    return give_path(number < all.count ? all.paths[number] : NULL, path);
}

static int describe(const peaktag_setup *setup, uint32_t number, peaktag_protocol *made) {
    bool is_named = false;
    const int code = listing_path(setup, number, made->path, &is_named);
    made->is_named = is_named;
    if (code != PEAKTAG_OK)
        return code;
    (void)snprintf(made->name, sizeof made->name, "%.*s", (int)catalogue_name_length(made->path),
                   basename(made->path));
    __attribute__((cleanup(settings_free))) settings reader = {0};
    TRY(protocol_read(&reader, strdup(made->path)));
    const protocol *own = reader.protocols;
    (void)snprintf(made->title, sizeof made->title, "%s", own->title ? own->title : "");
    (void)snprintf(made->standard, sizeof made->standard, "%s", own->standard ? own->standard : "");
    made->least_sample_rate = own->least_rate;
    made->radio_frequency = own->radio_frequency;
    made->radio_sample_rate = own->radio_rate;
    return PEAKTAG_OK;
}

int peaktag_get_protocol(const peaktag_setup *setup, uint32_t number, peaktag_protocol *described) {
    USE_PLAIN_LOCALE;
    peaktag_setup known = {0};
    TRY(setup ? SIZED_READ(peaktag_setup, planner_context, &known, setup) : PEAKTAG_OK);
    peaktag_protocol made;
    TRY(SIZED_READ(peaktag_protocol, is_named, &made, described));
    made = (peaktag_protocol){0};
    const int code = describe(&known, number, &made);
    sized_write(described, described->size, &made, sizeof made);
    return code;
}
