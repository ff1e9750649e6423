/* The checkpoints of a labelled capture, and what each should be trained as. */
#pragma once

#include "learning/variants.h"

/* Before these an attack cannot be told from a visit. */
#define SG_FIRST_PROBES 6
#define SG_FIRST_GUESSES 5
#define SG_FIRST_FLOOD_FLOWS 100
#define SG_FIRST_FLOOD_SESSIONS 30
/* Up to these it is a visit: anyone tries a few ports, or gets a password wrong a few times. */
#define SG_INNOCENT_PROBES 4
#define SG_INNOCENT_GUESSES 2

/* Enough for one capture, and quick to clear. */
extern const struct sg_sizes sg_capture_sizes;

typedef void sg_checkpoint_handler(void *context, const struct sg_event *event,
                                   const struct sg_played *played);

/* Runs a variant through the data path, with nothing dropped, and hands over every checkpoint. */
void sg_checkpoints_of(const struct sg_trace *trace, const struct sg_variant *variant,
                       sg_checkpoint_handler *handler, void *context);

/* Added to the class of a row that can teach an attack's name, but not yet that it is one. */
#define SG_TOO_EARLY 0x100

/*
 * The class that a checkpoint should be trained as, or -1 if its flow has no label, or the
 * attack does not show in its view.
 */
int sg_class_of_checkpoint(const struct sg_labels *labels, const struct sg_label *label,
                           const struct sg_event *event, const struct sg_played *played);

/* For a checkpoint of a scan or of guessing that is too early: is it no more than a visit yet? */
bool sg_is_innocent(const struct sg_event *event);
