// Loads a recording, and checks whether its command was only a client.
#include "devices/load.h"

#include "devices/remote_command.h"
#include "recording/reader.h"

static bool has_clients_output(const struct recording *recording) {
    for (size_t i = 0; i < recording->lines.count; i++)
        if (client_prints(recording->lines.items[i].text))
            return true;
    return false;
}

// A recording may have followed only the command's own processes although the command was a client:
// the first release did, and a short client can end before any reading. The subject is then
// unknown.
static void check_for_client(struct recording *recording, bool has_subject) {
    const json_t *soak = recording_soak_plan(recording);
    struct client client = {CLIENT_NONE};
    if (!has_subject)
        client = client_of_command(&recording->command, &(struct strings){0});
    if (!has_subject && client.kind == CLIENT_NONE)
        client = client_of_script(&recording->command);
    if (json_true_at(soak, "is_remote"))
        client = (struct client){CLIENT_REMOTE, "--url"};

    if (client.kind == CLIENT_NONE && (soak || !has_clients_output(recording)))
        return;

    json_t *subject = json_pack("{s:s,s:s,s:s}", "kind", "unknown", "reason",
                                "The command is only a client, and its server was not recorded",
                                "fix", "record it again, with the client itself as the command");
    if (client.kind == CLIENT_REMOTE)
        subject_describe_remote(subject, client.name);
    json_put(recording->run, "subject", subject);
}

bool recording_load(const char *folder, struct recording *recording, struct error *error) {
    if (!recording_read_files(folder, recording, error))
        return false;

    const json_t *subject = json_object_get(recording->run, "subject");
    if (!subject || string_equal(json_text_at(subject, "found_by"), "command"))
        check_for_client(recording, subject != NULL);

    recording_settle_subject(recording);
    visible_gpus_read(recording);
    return true;
}
