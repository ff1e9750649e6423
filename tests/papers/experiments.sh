# shellcheck shell=bash
# The experiments of docs/papers.md, in the words that run.sh defines.

ACCURACY=.binary.accuracy MCC=.binary.mcc ALARMS=.binary.false_alarm_rate RECALL=.binary.recall
KDD=(nsl-kdd/KDDTrain+.txt nsl-kdd/KDDTest+.txt)
UNSW=unsw-nb15/UNSW_NB15_testing-set.csv

# class_recall CLASS
class_recall() { echo ".multiclass.classes.$1.recall"; }

# on_kdd NAME PUBLISHED_ACCURACY PUBLISHED_MCC PUBLISHED_FALSE_ALARMS OPTION...
on_kdd() {
    experiment "$1" "${SEEDS:-3}" "${KDD[@]}" "${@:5}"
    percent $ACCURACY "$2"
    fraction $MCC "$3"
    percent $ALARMS "$4"
}

section "NSL-KDD, KDDTrain+ to KDDTest+" accuracy MCC "false alarms" AUC "five-class macro F1"
for method in siamgate i-siamids siam-ids dnn cnn xgboost rf; do
    if [[ $method == i-siamids ]]; then
        on_kdd $method 87.0 0.740 10.9 --method $method
        fraction .binary.auc 0.95
    else
        on_kdd $method - - - --method $method
        fraction .binary.auc
    fi
    fraction .multiclass.macro.f1
done
on_kdd "i-siamids, 20 epochs" 87.0 0.740 10.9 --method i-siamids --set epochs=20
fraction .binary.auc 0.95
fraction .multiclass.macro.f1
on_kdd stacked-dnn 89.97 0.799 - --method stacked-dnn --binary
fraction .binary.auc
SEEDS=1 on_kdd "stacked-dnn, threshold 0.5" 89.97 0.799 - --method stacked-dnn --binary \
    --set false-alarms=0
fraction .binary.auc

section "I-SiamIDS on KDDTest+, stage by stage" accuracy recall "false alarms"
while IFS='|' read -r title stage accuracy recall alarms; do
    again "$title" i-siamids
    percent ".stages$stage.accuracy" "$accuracy"
    percent ".stages$stage.recall" "$recall"
    percent ".stages$stage.false_alarm_rate" "$alarms"
done <<'END'
b-XGBoost|[0].alone|80.1|67.7|3.5
Siamese net alone|[1].alone|83.5|78.0|9.1
DNN alone|[2].alone|79.8|66.8|3.0
after the Siamese net|[1].after|86.4|84.1|10.6
after the DNN|[2].after|87.0|85.4|10.9
END

section "I-SiamIDS on CIDDS-001 samples, 70/30" accuracy recall "false alarms" AUC
for protocol in paper strict; do
    experiment "CIDDS internal, $protocol" 3 cidds-001/internal_week1_binary_15k.csv - \
        --method i-siamids --test-split 0.3 --protocol $protocol
    percent $ACCURACY 92.5
    percent $RECALL 99.2
    percent $ALARMS 12.6
    fraction .binary.auc 0.93
done
# Nobody knows what the external server's suspicious and unknown flows were.
WITHOUT='suspicious|unknown' experiment "CIDDS external" 3 cidds-001/external_dedup_noaddr.csv - \
    --method i-siamids --test-split 0.3
percent $ACCURACY
percent $RECALL
percent $ALARMS
fraction .binary.auc

section "Stacked DNNs, 80/20" accuracy MCC "false alarms"
for protocol in paper strict; do
    for case in "UNSW-NB15|$UNSW|92.83" "CICIDS2017 web|cicids2017/thursday_webattacks_balanced.csv|99.65"; do
        IFS='|' read -r name table accuracy <<<"$case"
        experiment "$name, $protocol" 1 "$table" - --method stacked-dnn --binary --test-split 0.2 \
            --protocol $protocol
        percent $ACCURACY "$accuracy"
        fraction $MCC
        percent $ALARMS
    done
done

section "RBF and SVM on KDDTest-21, ten folds" accuracy MCC "false alarms"
for case in rbf:84.74 bagged-rbf:86.40 svm:91.81 bagged-svm:93.92 rbf-svm:98.46; do
    experiment "${case%:*}" 1 nsl-kdd/KDDTest-21.txt - --method "${case%:*}" --binary --folds 10
    percent $ACCURACY "${case#*:}"
    fraction $MCC
    percent $ALARMS
done

section "RLF-CNN on UNSW-NB15, 80/20" "ten-class accuracy" "attack or normal" "Analysis found" \
    "Backdoor found" "Shellcode found" "Worms found"
while IFS='|' read -r name published options; do
    # shellcheck disable=SC2086
    experiment "$name" 1 $UNSW - --method rlf-cnn --test-split 0.2 $options
    percent .multiclass.accuracy "$published"
    percent $ACCURACY
    for class in Analysis Backdoor Shellcode Worms; do
        percent "$(class_recall $class)"
    done
done <<'END'
RLF-CNN R3, paper|88.695|--protocol paper
RLF-CNN R3|88.695|
RLF-CNN R2|-|--set blocks=2
RLF-CNN R1|-|--set blocks=1
plain P3|-|--set block=plain
plain P2|-|--set block=plain --set blocks=2
plain P1|-|--set block=plain --set blocks=1
RLC-CNN|-|--set loss=cross-entropy
RLC-CCNN|-|--set loss=weighted
RLF-CNN R3, 100 epochs|88.695|--set epochs=100
plain P3, 100 epochs|-|--set block=plain --set epochs=100
RLC-CNN, 100 epochs|-|--set loss=cross-entropy --set epochs=100
RLC-CCNN, 100 epochs|-|--set loss=weighted --set epochs=100
END

section "The default method on other tables, 80/20" accuracy MCC "false alarms" "macro F1"
for case in "UNSW-NB15|$UNSW" "CICIDS2017|cicids2017/multiclass_sample.csv" \
    "CIDDS-001|cidds-001/internal_week1_binary_15k.csv"; do
    for method in siamgate xgboost; do
        experiment "${case%|*}, $method" 1 "${case#*|}" - --method $method --test-split 0.2
        percent $ACCURACY
        fraction $MCC
        percent $ALARMS
        fraction .multiclass.macro.f1
    done
done

section "Live features, three folds by origin" AUC "recall at 1% false alarms" MCC "false alarms" \
    "microseconds a row"
live_table live.csv
for method in "dnn --set shape=narrow --set rate=0.004" siamgate xgboost rf i-siamids siam-ids dnn cnn \
    stacked-dnn rbf svm bagged-rbf bagged-svm rbf-svm rlf-cnn; do
    # shellcheck disable=SC2086
    experiment "live ${method/dnn --set*/narrow dnn}" 1 live.csv - --method $method --binary --folds 3
    fraction .binary.auc
    percent .binary.recall_at_1_in_100
    fraction $MCC
    percent $ALARMS
    amount .microseconds_a_row
done
