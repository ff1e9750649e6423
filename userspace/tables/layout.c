#include "tables/layout.h"

#include <arpa/inet.h>
#include <string.h>
#include <time.h>

#define KDD_FEATURES                                                                               \
    "duration,protocol_type,service,flag,src_bytes,dst_bytes,land,wrong_fragment,urgent,hot,"      \
    "num_failed_logins,logged_in,num_compromised,root_shell,su_attempted,num_root,"                \
    "num_file_creations,num_shells,num_access_files,num_outbound_cmds,is_host_login,"              \
    "is_guest_login,count,srv_count,serror_rate,srv_serror_rate,rerror_rate,srv_rerror_rate,"      \
    "same_srv_rate,diff_srv_rate,srv_diff_host_rate,dst_host_count,dst_host_srv_count,"            \
    "dst_host_same_srv_rate,dst_host_diff_srv_rate,dst_host_same_src_port_rate,"                   \
    "dst_host_srv_diff_host_rate,dst_host_serror_rate,dst_host_srv_serror_rate,"                   \
    "dst_host_rerror_rate,dst_host_srv_rerror_rate"
#define KDD_FEATURE_COUNT 41

/* UNSW-NB15_1.csv to _4.csv, under the names that the smaller files give the same columns. */
#define UNSW_FULL_COLUMNS                                                                          \
    "srcip,sport,dstip,dsport,proto,state,dur,sbytes,dbytes,sttl,dttl,sloss,dloss,service,sload,"  \
    "dload,spkts,dpkts,swin,dwin,stcpb,dtcpb,smean,dmean,trans_depth,response_body_len,sjit,djit," \
    "stime,ltime,sinpkt,dinpkt,tcprtt,synack,ackdat,is_sm_ips_ports,ct_state_ttl,"                 \
    "ct_flw_http_mthd,is_ftp_login,ct_ftp_cmd,ct_srv_src,ct_srv_dst,ct_dst_ltm,ct_src_ltm,"        \
    "ct_src_dport_ltm,ct_dst_sport_ltm,ct_dst_src_ltm,attack_cat,label"
#define UNSW_FULL_FEATURE_COUNT 47

/* 2017-01-01. Counting from there keeps CIDDS-001's times exact to a second in a float. */
#define CIDDS_EPOCH 1483228800

bool sg_list_has(const char *list, const char *name)
{
    SG_AUTO(free) char *copy = sg_format("%s", list ?: "");

    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (*item && sg_same_name(item, name))
            return true;
    return false;
}

static const char *kdd_class(const char *label, const char *detail, char room[SG_MAX_NAME_BYTES])
{
    static const char *const families[][2] = {
        {"normal", "normal"},
        {"dos", "apache2,back,land,mailbomb,neptune,pod,processtable,smurf,teardrop,udpstorm"},
        {"probe", "ipsweep,mscan,nmap,portsweep,saint,satan"},
        {"r2l", "ftp_write,guess_passwd,httptunnel,imap,multihop,named,phf,sendmail,snmpgetattack,"
                "snmpguess,spy,warezclient,warezmaster,worm,xlock,xsnoop"},
        {"u2r", "buffer_overflow,loadmodule,perl,ps,rootkit,sqlattack,xterm"},
    };

    (void)detail;
    /* KDD Cup 1999 ends each label with a full stop. */
    snprintf(room, SG_MAX_NAME_BYTES, "%.*s", (int)strcspn(label, "."), label);
    for (size_t i = 0; i < SG_COUNT(families); i++)
        if (sg_list_has(families[i][1], room))
            return families[i][0];
    return room;
}

static const char *unsw_class(const char *label, const char *detail, char room[SG_MAX_NAME_BYTES])
{
    (void)room;
    if (!*label && !strcmp(detail, "0"))
        return "Normal";
    return strcasecmp(label, "Backdoors") ? label : "Backdoor";
}

static const char *cidds_class(const char *label, const char *detail, char room[SG_MAX_NAME_BYTES])
{
    (void)room;
    return *detail && sg_list_has("attacker,victim", label) ? detail : label;
}

/* The dash in "Web Attack - XSS" comes as a Windows byte, in UTF-8, or as a replacement mark. */
static const char *cicids_class(const char *label, const char *detail, char room[SG_MAX_NAME_BYTES])
{
    static const char family[] = "Web Attack ";
    const char *dash = strncasecmp(label, family, strlen(family)) ? "" : label + strlen(family);

    (void)detail;
    if (!(*dash & 0x80))
        return label;
    while (*dash & 0x80)
        dash++;
    snprintf(room, SG_MAX_NAME_BYTES, "%s-%s", family, dash);
    return room;
}

/* nfdump shortens large counts: "1.2 M". */
static const char *fix_scaled_count(const char *cell, char room[SG_MAX_NAME_BYTES])
{
    static const char prefixes[] = "KMGT";
    size_t digits = strspn(cell, "0123456789.,");
    const char *unit = cell + digits + (cell[digits] == ' ');
    const char *prefix = *unit && !unit[1] ? strchr(prefixes, *unit & ~0x20) : NULL;

    if (!digits || !prefix || !*prefix)
        return cell;
    snprintf(room, SG_MAX_NAME_BYTES, "%.*se%d", (int)digits, cell,
             3 * (int)(prefix - prefixes + 1));
    return room;
}

/* nfdump prints flags in hexadecimal when ECN bits are set. */
static const char *fix_flags(const char *cell, char room[SG_MAX_NAME_BYTES])
{
    static const char letters[] = "UAPRSF";

    if (strncasecmp(cell, "0x", 2) != 0)
        return cell;
    unsigned long bits = strtoul(cell, NULL, 16);

    memcpy(room, letters, sizeof(letters));
    for (size_t i = 0; letters[i]; i++)
        if (!(bits & (0x20 >> i)))
            room[i] = '.';
    return room;
}

static const char *fix_time(const char *cell, char room[SG_MAX_NAME_BYTES])
{
    struct tm parts = {0};

    if (!strptime(cell, "%Y-%m-%d %H:%M:%S", &parts))
        return cell;
    snprintf(room, SG_MAX_NAME_BYTES, "%lld", (long long)timegm(&parts) - CIDDS_EPOCH);
    return room;
}

static const struct sg_layout layouts[] = {
    {
        .name = "NSL-KDD",
        .signature = KDD_FEATURES,
        .features = KDD_FEATURES,
        .labels = "class,label,labels,attack,attack_type,outcome,target",
        .label_is_kind = true,
        .class_of = kdd_class,
    },
    {
        .name = "UNSW-NB15",
        .signature = "sttl,dttl,ct_state_ttl,is_sm_ips_ports",
        .labels = "attack_cat,label",
        .detail = "label",
        .left_out = "stime,ltime,sport",
        .class_of = unsw_class,
    },
    {
        .name = "CIDDS-001",
        .signature = "duration,proto,packets,bytes,tos",
        .labels = "class,label",
        .detail = "attackType",
        .left_out = "year,month,day",
        .paper_keeps_identifiers = true,
        .class_of = cidds_class,
        .fixers = {{"bytes", fix_scaled_count},
                   {"flags", fix_flags},
                   {"date first seen", fix_time}},
    },
    {
        .name = "NetFlow",
        .signature = "proto,td,pkt,byt",
        .labels = "label,type",
        .left_out = "type",
        .paper_keeps_identifiers = true,
    },
    {
        .name = "CICIDS2017",
        .signature = "Flow Duration,Flow IAT Mean,Fwd Header Length,Init_Win_bytes_forward",
        .labels = "Label",
        .left_out = "Source Port,Fwd Header Length.1,External IP",
        .class_of = cicids_class,
    },
    {
        .name = "live features",
        .signature = "group,file,kind",
        .labels = "class",
        .kind = "kind",
        .group = "group",
        .left_out = "file",
    },
    {
        .name = "CSV",
        .labels = "label,class,attack_cat,attack_type,attack,target",
    },
};

static bool has_all(const struct sg_row *header, const char *names)
{
    SG_AUTO(free) char *copy = sg_format("%s", names);

    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        if (sg_row_find(header, name) < 0)
            return false;
    return true;
}

const struct sg_layout *sg_layout_find(const struct sg_row *header)
{
    const struct sg_layout *layout = layouts;

    while (layout->signature && !has_all(header, layout->signature))
        layout++;
    return layout;
}

static bool is_number(const char *cell)
{
    double value;

    return sg_number_parse(cell, &(struct sg_number_style){.point = true}, &value) == SG_NUMBER_OK;
}

const char *sg_layout_missing_header(const struct sg_row *row)
{
    size_t count = row->count;
    struct in_addr address;

    while (count && !row->cells[count - 1][0])
        count--;
    if (count >= KDD_FEATURE_COUNT && count <= KDD_FEATURE_COUNT + 2 && is_number(row->cells[0]) &&
        !is_number(row->cells[1]) && is_number(row->cells[4]))
        return KDD_FEATURES ",class,difficulty";
    if (count >= UNSW_FULL_FEATURE_COUNT && count <= UNSW_FULL_FEATURE_COUNT + 2 &&
        inet_pton(AF_INET, row->cells[0], &address) && inet_pton(AF_INET, row->cells[2], &address))
        return UNSW_FULL_COLUMNS;
    return NULL;
}
