# `make model` rebuilds the shipped model, and `make model-check` measures it. See models/README.md.

MODEL_INPUTS = BUILD=$(abspath $(BUILD)) DATA=$(abspath $(DATA)) CORPUS=$(abspath $(CORPUS))

.PHONY: model model-check

model: all corpus
	@$(MODEL_INPUTS) models/recipe.sh train
	@$(submake) program

model-check: all corpus
	@$(submake) $(BUILD)/tests/tools/benign_day
	@$(MODEL_INPUTS) models/recipe.sh check
