#include "config/fleet.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"

#define NATS_PORT 4222
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
/* Debian's whole bundle of authorities has a fifth of this. */
#define SECRET_FILE_MAX (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const struct sg_fleet_limits sg_default_fleet_limits = {
    .block_seconds = 3600,
    .list_seconds = 30 * 86400,
    .widest_ipv4 = 24,
    .widest_ipv6 = 48,
    .block_rate = 60,
    .list_rate = 1000,
};

bool sg_fleet_name_valid(const char *name)
{
    return *name && strlen(name) < SG_FLEET_NAME_SIZE && !name[strspn(name, NAME_LETTERS)];
}

static bool skip(const char **text, const char *word)
{
    bool found = !strncasecmp(*text, word, strlen(word));

    *text += found ? strlen(word) : 0;
    return found;
}

static int parse_server(const char *url, struct sg_fleet_server *server)
{
    const char *host = url;
    bool plain = skip(&host, "nats://"), tls = !plain && skip(&host, "tls://");
    bool bracketed = skip(&host, "[");
    size_t length = strspn(host, bracketed ? "0123456789abcdefABCDEF:." : NAME_LETTERS ".");
    const char *rest = host + length;
    bool closed = !bracketed || skip(&rest, "]");
    unsigned long port = NATS_PORT;

    if (strchr(url, '@'))
        return sg_fail(EINVAL, "a server's address must hold no credentials; use `user` and "
                               "`password_file`");
    if (skip(&rest, ":"))
        port = strtoul(rest, (char **)&rest, 10);
    skip(&rest, "/");
    if (!(plain || tls) || !closed || !length || length >= sizeof(server->host) || *rest || !port ||
        port > UINT16_MAX)
        return sg_fail(EINVAL, "'%.60s' is no NATS server; write it like tls://nats1.example:4222",
                       url);
    memcpy(server->host, host, length);
    server->port = (uint16_t)port;
    server->tls = tls;
    return 0;
}

int sg_fleet_add_servers(struct sg_fleet_settings *settings, const char *text)
{
    SG_AUTO(free) char *copy = sg_format("%s", text);

    for (char *rest = copy, *url; (url = strtok_r(rest, " \t,", &rest));) {
        if (settings->server_count == SG_FLEET_SERVERS_MAX)
            return sg_fail(E2BIG, "at most %d servers can be named; name fewer",
                           SG_FLEET_SERVERS_MAX);
        int result = parse_server(url, &settings->servers[settings->server_count]);

        if (result)
            return result;
        settings->server_count++;
    }
    return 0;
}

int sg_fleet_add_ranges(struct sg_fleet_limits *limits, const char *text)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes ranges = {0};
    int result = sg_prefixes_parse(&ranges, text);

    if (result)
        return result;
    if (limits->range_count + ranges.count > SG_FLEET_RANGES_MAX)
        return sg_fail(E2BIG, "at most %d ranges can be named; name wider ones",
                       SG_FLEET_RANGES_MAX);
    for (size_t i = 0; i < ranges.count; i++)
        limits->ranges[limits->range_count++] = ranges.items[i];
    return 0;
}

/* No other name counts, since what it resolves to can change. */
static bool is_loopback(const char *host)
{
    struct sg_prefix prefix;

    if (sg_prefix_parse(host, &prefix))
        return !strcasecmp(host, "localhost");
    return sg_address_is_ipv4(&prefix.address)
               ? prefix.address.bytes[12] == IN_LOOPBACKNET
               : !memcmp(prefix.address.bytes, &in6addr_loopback, sizeof(in6addr_loopback));
}

static int check_server(const struct sg_fleet_settings *settings,
                        const struct sg_fleet_server *server)
{
    if (server->tls && !*settings->ca_file)
        return sg_fail(EINVAL, "nothing to check %s's certificate against; set `ca_file`",
                       server->host);
    if (is_loopback(server->host))
        return 0;
    if (!server->tls)
        return sg_fail(EINVAL, "%s is not on loopback, so it needs TLS; write tls:// for nats://",
                       server->host);
    if (!*settings->user && !*settings->cert_file)
        return sg_fail(EINVAL,
                       "%s is not on loopback, so it needs credentials; set `user` and "
                       "`password_file`, or `cert_file` and `key_file`",
                       server->host);
    return 0;
}

int sg_fleet_settle(struct sg_fleet_settings *settings)
{
    int result = 0;

    if (!settings->server_count)
        return 0;
    if (!*settings->name) {
        gethostname(settings->name, sizeof(settings->name) - 1);
        for (char *dot; (dot = strchr(settings->name, '.'));)
            *dot = '-';
    }
    if (!*settings->bucket)
        memcpy(settings->bucket, "siamgate", sizeof("siamgate"));
    settings->replicas = settings->replicas ?: settings->server_count < 3 ? 1 : 3;
    if (!sg_fleet_name_valid(settings->name) || !sg_fleet_name_valid(settings->bucket))
        return sg_fail(EINVAL, "'%s' cannot be a name in NATS; use letters, digits, '-' and '_'",
                       sg_fleet_name_valid(settings->name) ? settings->bucket : settings->name);
    if (!*settings->user != !*settings->password_file)
        return sg_fail(EINVAL, "`user` and `password_file` go together; set both");
    if (!*settings->cert_file != !*settings->key_file)
        return sg_fail(EINVAL, "`cert_file` and `key_file` go together; set both");
    for (unsigned i = 0; i < settings->server_count && !result; i++)
        result = check_server(settings, &settings->servers[i]);
    return result;
}

void sg_fleet_protect_servers(const struct sg_fleet_settings *settings, struct sg_prefixes *list)
{
    struct sg_prefix address;

    for (unsigned i = 0; i < settings->server_count; i++)
        if (!sg_prefix_parse(settings->servers[i].host, &address))
            sg_prefixes_add(list, address);
}

static int read_secret(json_t *secrets, const char *name, const char *path, bool one_line)
{
    SG_AUTO(sg_bytes) struct sg_bytes bytes = {0};
    int result = *path ? sg_file_read(path, SECRET_FILE_MAX, &bytes) : 0;

    if (result || !*path)
        return result ? sg_fail_in(result, "[fleet] %s_file", name) : 0;
    const char *text = bytes.data;

    skip(&text, BYTE_ORDER_MARK);
    size_t length = one_line ? strcspn(text, "\r\n") : strlen(text);

    if (!length || (!one_line && !strstr(text, "-----BEGIN ")) ||
        json_object_set_new(secrets, name, json_stringn(text, length)))
        return sg_fail(EINVAL, "[fleet] %s_file: %s holds no %s; correct the file", name, path,
                       one_line ? "password on its first line" : "PEM text");
    return 0;
}

int sg_fleet_read_secrets(const struct sg_fleet_settings *settings, json_t **out)
{
    json_auto_t *secrets = json_object();
    int result = 0;

    if (settings->server_count)
        result = read_secret(secrets, "password", settings->password_file, true)
                     ?: read_secret(secrets, "ca", settings->ca_file, false)
                     ?: read_secret(secrets, "cert", settings->cert_file, false)
                     ?: read_secret(secrets, "key", settings->key_file, false);
    if (!result)
        *out = json_incref(secrets);
    return result;
}
