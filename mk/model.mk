# `make model` rebuilds the shipped model, and `make model-check` measures it. See models/README.md.

MODEL_INPUTS = BUILD=$(abspath $(BUILD)) DATA=$(abspath $(DATA)) CORPUS=$(abspath $(CORPUS))

.PHONY: model-corpus model model-check

# Benign traffic and guessing vary the most, so they are recorded again with other choices.
model-corpus: corpus
	@$(MAKE) --no-print-directory corpus CORPUS=$(CORPUS)/second CORPUS_SEED=$$(($(CORPUS_SEED) + 1)) \
		SCENARIOS='^(benign|bruteforce)/.*-0[123]$$$$'

model: all model-corpus
	@$(MODEL_INPUTS) models/recipe.sh train
	@$(submake) program

model-check: all model-corpus
	@$(submake) $(BUILD)/tests/tools/benign_day
	@$(MODEL_INPUTS) models/recipe.sh check
