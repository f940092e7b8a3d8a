#include "subject/known_servers.h"

#include <string.h>

static const struct {
    enum listener_role role;
    const char *const *names;
} KNOWN[] = {
    {LISTENER_ENGINE,
     (const char *const[]){"ollama", "llama-server", "llama-box", "llamafile", "llama_cpp", "vllm",
                           "sglang", "mlx_lm", "koboldcpp", "lm-studio", "LM Studio", "lm studio",
                           "llmster", NULL}},
    {LISTENER_PROXY,
     (const char *const[]){
         "socat",     "nc",       "ncat",    "netcat",          "nginx",   "openresty",
         "caddy",     "haproxy",  "traefik", "envoy",           "httpd",   "apache2",
         "stunnel",   "stunnel4", "rinetd",  "redir",           "litellm", "open-webui",
         "mitmproxy", "mitmdump", "systemd", "systemd-socket-", "launchd", "svchost",
         "system",    NULL}},
    {LISTENER_PUBLISHER,
     (const char *const[]){"docker-proxy", "dockerd", "rootlesskit", "rootlessport", "slirp4netns",
                           "pasta", "conmon", NULL}},
    {LISTENER_MACHINE,
     (const char *const[]){"com.docker", "vpnkit", "gvproxy", "passt", "wslrelay", "wslhost",
                           "limactl", "OrbStack", "qemu-", "VBoxHeadless", "VirtualBoxVM", NULL}},
    {LISTENER_TUNNEL, (const char *const[]){"ssh",
                                            "sshd",
                                            "sshd-session",
                                            "autossh",
                                            "dropbear",
                                            "dbclient",
                                            "plink",
                                            "putty",
                                            "kubectl",
                                            "oc",
                                            "adb",
                                            "cloudflared",
                                            "frpc",
                                            "frps",
                                            "chisel",
                                            "gcloud",
                                            "session-manager",
                                            "code",
                                            "cursor",
                                            NULL}},
};

// "nginx" also stands for "nginx: worker process", "vllm" for the module "vllm.entrypoints", and a
// name that ends in a hyphen for all that start so.
static bool is_named(const char *program, const char *name) {
    const char *rest = string_after(program, name);
    return rest && (strchr(".: ", *rest) || string_ends(name, "-"));
}

static struct listener look_up(const char *program) {
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
        for (const char *const *name = KNOWN[i].names; *name; name++)
            if (is_named(program, *name))
                return (struct listener){KNOWN[i].role, *name};
    return (struct listener){LISTENER_UNKNOWN};
}

// For Python, that is its script or module.
static const char *program_argument(const struct strings *arguments) {
    if (arguments->count == 0)
        return "";
    struct program_name first = program_name(arguments->items[0]);
    string_lower(first.text);
    for (size_t i = 1; i < arguments->count && string_starts(first.text, "python"); i++)
        if (arguments->items[i][0] != '-')
            return arguments->items[i];
    return arguments->items[0];
}

struct listener listener_of(const char *process_name, const struct strings *arguments) {
    struct listener listener = look_up(process_name);
    return listener.name ? listener : look_up(path_basename(program_argument(arguments)));
}
