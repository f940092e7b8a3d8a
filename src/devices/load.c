#include "devices/load.h"

#include "devices/remote_command.h"
#include "recording/reader.h"

static bool has_clients_output(const struct recording *recording) {
    for (size_t i = 0; i < recording->lines.count; i++)
        if (client_prints(recording->lines.items[i].text))
            return true;
    return false;
}

// For a recording that followed only the command's own tree: an early one, or one in which no
// reading caught the client.
static void disown_client(struct recording *recording, bool has_subject) {
    const json_t *soak = recording_soak_plan(recording);
    struct client client = {CLIENT_NONE};
    if (!has_subject)
        client = client_of_command(&recording->command, &(struct strings){0});
    if (!has_subject && client.kind == CLIENT_NONE)
        client = client_of_script(&recording->command);
    if (json_true_at(soak, "is_remote"))
        client = (struct client){CLIENT_REMOTE, "--url"};

    json_t *subject = json_object();
    if (client.kind == CLIENT_REMOTE) {
        subject_describe_remote(subject, client.name);
    } else if (client.kind != CLIENT_NONE || (!soak && has_clients_output(recording))) {
        json_put_text(subject, "kind", "unknown");
        json_put_text(subject, "reason",
                      "The command is only a client, and its server was not recorded");
        json_put_text(subject, "fix", "record it again, with the client itself as the command");
    }
    if (json_object_size(subject))
        json_object_set(recording->run, "subject", subject);
    json_decref(subject);
}

bool recording_load(const char *folder, struct recording *recording, struct error *error) {
    if (!recording_read_files(folder, recording, error))
        return false;

    const json_t *subject = json_object_get(recording->run, "subject");
    if (!subject || string_equal(json_text_at(subject, "found_by"), "command"))
        disown_client(recording, subject != NULL);

    recording_settle_subject(recording);
    visible_gpus_read(recording);
    return true;
}
