/* The live model: the four models of the cascade, and the thresholds that were set with them. */
#pragma once

#include "boost/boost.h"
#include "cascade/alert.h"
#include "compiler/live_tables.h"
#include "nets/siamese.h"

#define SG_LIVE_KIND "live"
#define SG_MAX_CLASSES 16
#define SG_BENIGN 0
/* The class whose attacks are told by their victim, and shed. */
#define SG_FLOOD_CLASS "dos"
/* The class that holds what `learn` found normal at a site. */
#define SG_SITE_CLASS "site"

/* What evidence is gathered about. */
enum sg_subject {
    SG_SUBJECT_SOURCE,  /* the flows that a source opens */
    SG_SUBJECT_VICTIM,  /* the flows that are opened to a host */
    SG_SUBJECT_SERVICE, /* a source's sessions with one service */
    SG_SUBJECT_FLOW,    /* one long flow */
    SG_SUBJECT_COUNT
};

extern const char *const sg_subject_names[SG_SUBJECT_COUNT];

/*
 * What evidence rests on. Blind, the replies may be taking another path. Without TCP's handshake,
 * benign traffic comes closer to an attack.
 */
enum sg_footing {
    SG_FOOTING_BLIND = 1,
    SG_FOOTING_NOT_TCP = 2,
    SG_FOOTING_COUNT = 4
};

/* The evidence, in log-odds, at which an alert is raised, and at which the attack is stopped. */
struct sg_levels {
    float alert, block[SG_FOOTING_COUNT];
};

/* The same level to block on every footing. */
#define SG_LEVELS(alert, block) ((struct sg_levels){alert, {block, block, block, block}})

struct sg_class {
    char name[SG_CLASS_NAME_SIZE];
    struct sg_levels levels[SG_SUBJECT_COUNT];
};

struct sg_thresholds {
    float suspicious;                    /* the trees' margin from which the nets check */
    float drop;                          /* ...from which the trees may drop without the daemon */
    float siamese_scale, siamese_offset; /* turn a difference of distances into log-odds */
};

struct sg_live_model {
    /* m-XGBoost knows the first classes; the rest were taught from a few examples. */
    struct sg_class classes[SG_MAX_CLASSES];
    unsigned class_count;
    struct sg_thresholds thresholds;
    float typical[SG_FEATURE_COUNT]; /* of benign rows, to explain a score against */

    struct sg_live_forest forest; /* b-XGBoost */
    struct sg_siamese *siamese;
    struct sg_siamese *lessons; /* a second one, of all classes, if any were taught; else NULL */
    struct sg_net *dnn;
    struct sg_boost *namer; /* m-XGBoost */
    char digest[SG_DIGEST_SIZE];
};

#define SG_TREES_FILE "trees.json"
#define SG_SIAMESE_FILE "siamese.safetensors"

/* The folder that is built into the program. */
int sg_live_folder_shipped(struct sg_folder **out);

/* The tables that the build compiled from its trees, if `json` is that file; else NULL. */
const struct sg_live_forest *sg_shipped_forest(const void *json);

/* The folder at `path`, or the shipped one for NULL, "" or "shipped" if no such folder exists. */
int sg_live_folder_open(const char *path, struct sg_folder **out);

/* Reads and checks a model. It does not keep the folder. */
int sg_live_model_read(const struct sg_folder *folder, struct sg_live_model **out);

/* sg_live_folder_open() and sg_live_model_read() in one. */
int sg_live_model_open(const char *path, struct sg_live_model **out);

/* Puts all but the kernel's trees, which are SG_TREES_FILE, into a folder of SG_LIVE_KIND. */
int sg_live_model_write(const struct sg_live_model *model, struct sg_folder *folder);

/* Fills the model's forest from XGBoost JSON. */
int sg_live_model_set_trees(struct sg_live_model *model, const void *json, size_t size);

void sg_live_model_free(struct sg_live_model *model);
SG_DEFINE_AUTO(sg_live_model)

/* The class of that name in any letter case, or -1. */
int sg_live_model_class(const struct sg_live_model *model, const char *name);

/* Lower-case letters, digits, '-' and '_'; at most SG_CLASS_NAME_SIZE - 1 of them. */
bool sg_class_name_valid(const char *name);

/* The trees' exact margin for a row of SG_FEATURE_COUNT. */
float sg_live_model_margin(const struct sg_live_model *model, const float *row);
