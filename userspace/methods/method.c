#include "methods/method.h"

#include <math.h>

extern const struct sg_method sg_siamgate_method, sg_xgboost_method, sg_rf_method,
    sg_i_siamids_method, sg_siam_ids_method, sg_dnn_method, sg_cnn_method, sg_stacked_dnn_method,
    sg_rbf_method, sg_svm_method, sg_bagged_rbf_method, sg_bagged_svm_method, sg_rbf_svm_method,
    sg_rlf_cnn_method;

const struct sg_method *const sg_methods[] = {
    &sg_siamgate_method,  &sg_xgboost_method,     &sg_rf_method,
    &sg_i_siamids_method, &sg_siam_ids_method,    &sg_dnn_method,
    &sg_cnn_method,       &sg_stacked_dnn_method, &sg_rbf_method,
    &sg_svm_method,       &sg_bagged_rbf_method,  &sg_bagged_svm_method,
    &sg_rbf_svm_method,   &sg_rlf_cnn_method,     NULL,
};

void sg_training_curve(const struct sg_training *training, const char *name, const float *losses,
                       size_t count)
{
    json_t *values = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(values, json_real(losses[i]));
    json_object_set_new(training->curves, name, values);
}

struct sg_prediction sg_prediction_of(const float *probabilities, size_t classes)
{
    struct sg_prediction best = {.score = fminf(fmaxf(1 - probabilities[SG_NORMAL], 0), 1)};

    for (size_t label = 1; label < classes; label++)
        if (probabilities[label] > probabilities[best.label])
            best.label = label;
    return best;
}
