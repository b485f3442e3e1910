# The rows of docs/results.md and docs/experiments.md.
# `make results/NAME` prints one, training its model first if it needs one.

SHREC := $(DATA)/shrec13
CLASS_MAP := $(DATA)/quickdraw/shrec13_classes.csv
UP := y
GALLERY = --gallery $(SHREC)/models --gallery-classes $(SHREC)/SHREC13_SBR_Model.cla --up $(UP)
THE_419 = --queries $(SHREC)/sketches --split test
QUICK_DRAW = --queries $(DATA)/quickdraw --class-map $(CLASS_MAP) --split test
CAMERAS = --gallery $(DATA)/cameras/models
CAMERA_GALLERY = $(CAMERAS) --up y --match instance
PARTS = --gallery $(DATA)/parts/stl --queries $(DATA)/parts/sketches --ground-truth $(DATA)/parts/wanted.csv
DRAWINGS = --gallery $(DATA)/parts/stl --queries $(DATA)/drawings --ground-truth $(DATA)/drawings/wanted.csv
OTHER_SHAPES = $(addprefix --distractors $(DATA)/,shrec13/models kenney cameras/models)
NO_EXPANSION := --set expansion_neighbours=0

# The default model, with no flags but those that a row names.
MEASURE = $(SKETCHSHAPE) evaluate
# The other models, by kind unless a row says otherwise.
EVALUATE = SKETCHSHAPE_MATCH=category $(MEASURE)

define best-and
	$(MEASURE) $(2)
	$(MEASURE) $(2) --match $(1)
endef

results/geometry: install
	$(BIN)/python -m tests.benchmarks.geometry $(DATA)/parts

results/extras: install
	$(BIN)/python -m tests.benchmarks.extras $(addprefix $(DATA)/,parts/stl kenney shrec13/models cameras/models coloured)

results/colour: install
	$(BIN)/python -m tests.benchmarks.colour $(DATA)/coloured

results/parts: install
	$(call best-and,instance,$(PARTS) --mode both)
results/parts-mixed: install
	$(MEASURE) $(PARTS) $(OTHER_SHAPES) --mode both
results/drawings: install
	$(MEASURE) $(DRAWINGS) --mode both
results/drawings-mixed: install
	$(MEASURE) $(DRAWINGS) $(OTHER_SHAPES) --mode both
results/pages: install
	$(BIN)/python -m tests.benchmarks.drawings pages $(DATA)/parts/stl
results/steering: install
	$(BIN)/python -m tests.benchmarks.drawings steering $(DATA)/cameras/models $(DATA)/cameras/sketches
results/cameras-unfinished: install
	$(MEASURE) $(CAMERAS) --queries $(DATA)/cameras/sketches --unfinished 0.6 --mode both
results/cameras: install
	$(call best-and,instance,$(CAMERAS) --queries $(DATA)/cameras/sketches --mode both)
results/cameras-turned: install
	$(call best-and,instance,$(CAMERAS) --queries $(DATA)/cameras/sketches --turn random)
results/viewer: install
	$(call best-and,instance,$(CAMERAS) --drawn 5 --mode both)
results/open-419 results/open-quickdraw results/tuning results/text results/like results/up-z results/up-random: UP := auto
results/open-419: install
	$(call best-and,category,$(GALLERY) $(THE_419))
results/open-quickdraw: install
	$(call best-and,category,$(GALLERY) $(QUICK_DRAW))
results/text: install
	$(MEASURE) $(GALLERY) --text
results/like: install
	$(MEASURE) $(GALLERY) --like

results/untrained: install
	$(EVALUATE) $(GALLERY) $(THE_419) --model untrained
	$(EVALUATE) $(GALLERY) $(QUICK_DRAW) --model untrained
results/classic results/up-z results/up-random: results/%: install
	$(EVALUATE) $(GALLERY) $(turn-$*) $(THE_419) --model classic
	$(EVALUATE) $(GALLERY) $(turn-$*) $(QUICK_DRAW) --model classic
turn-up-z := --turn z
turn-up-random := --turn random
results/classic-cameras: install
	$(MEASURE) $(CAMERA_GALLERY) --queries $(DATA)/cameras/sketches --model classic --mode both

results/unseen results/unseen-wordless: results/%: $(RUNS)/%/config.json
	$(EVALUATE) $(GALLERY) $(QUICK_DRAW) --unseen --model $(<D) $(NO_EXPANSION)
$(RUNS)/unseen/config.json: | install $(DATA)/sweethome3d $(DATA)/wordnet
	$(TRAIN) $(PERMITTED) $(WORDS) --hold-out $(CLASS_MAP)
# A word without sketches takes no part in any loss, so the same weights serve with those words dropped.
$(RUNS)/unseen-wordless/config.json: $(RUNS)/unseen/config.json
	$(TRAIN) --unlabelled examples/models --init $(<D) $(WORDS) --hold-out $(CLASS_MAP) --hold-out-words \
		--set cached_steps=0 --set rendered_steps=0 --set drawings=1

results/closed-419: $(RUNS)/closed/config.json
	$(EVALUATE) $(GALLERY) $(THE_419) --model $(<D) $(NO_EXPANSION)
results/closed-quickdraw: $(RUNS)/closed/config.json
	$(EVALUATE) $(GALLERY) $(QUICK_DRAW) --model $(<D) $(NO_EXPANSION)
# Every class is known, so the expert alone speaks for a sketch, and words alone for a match.
$(RUNS)/closed/config.json: | install
	$(TRAIN) --sketches $(DATA)/quickdraw --sketches $(SHREC)/sketches --class-map $(CLASS_MAP) \
		--shapes $(SHREC)/models --shape-classes $(SHREC)/SHREC13_SBR_Model.cla --up y \
		--set cached_steps=400 --set rendered_steps=0 --set classes=8 --set model.heads.concept_share=1 \
		--set model.heads.expert_trust=1 --set model.heads.expert_caution=0

# `classic`, trained further on the 14 classes that have sketches.
tuned-anchored :=
tuned-free := --set losses.anchor=0
.PRECIOUS: $(RUNS)/tuned-%/config.json
results/tuned-%: $(RUNS)/tuned-%/config.json
	$(EVALUATE) $(GALLERY) $(THE_419) --model $(<D)
	$(EVALUATE) $(GALLERY) $(QUICK_DRAW) --model $(<D)
$(RUNS)/tuned-%/config.json: | install $(RUNS)/sketched.cla
	$(TRAIN) --init classic --sketches $(SHREC)/sketches --shapes $(SHREC)/models --shape-classes $(RUNS)/sketched.cla \
		--up y $(tuned-$*)

# The paper's model at a size for two cores, on the classes that have sketches.
results/paper: $(RUNS)/paper/config.json
	$(EVALUATE) --gallery $(SHREC)/models --gallery-classes $(RUNS)/sketched.cla --up y $(THE_419) --model $(<D) --mode both
$(RUNS)/paper/config.json: | install $(RUNS)/sketched.cla
	$(TRAIN) --preset paper --sketches $(SHREC)/sketches --shapes $(SHREC)/models --shape-classes $(RUNS)/sketched.cla --up y

MODELS ?= $(SHREC)/models
CLASSES ?= $(SHREC)/SHREC13_SBR_Model.cla
SKETCHES ?= $(SHREC)/sketches
EXPERIMENT = $(BIN)/python -m sketchshape_training.paper --models $(MODELS) --classes $(CLASSES) --sketches $(SKETCHES)
BRIEFLY = --out $(RUNS)/viewer --preset paper --set rendered_steps=150 --rounding 5
results/viewer-gain: install
	$(EXPERIMENT) small $(BRIEFLY)
results/viewer-causes: install
	$(EXPERIMENT) causes $(BRIEFLY) --seeds 1
results/viewer-gradients: install
	$(BIN)/python -m tests.benchmarks.gradients $(SHREC)/models

results/tuning: install
	$(BIN)/python -m tests.benchmarks.tuning $(DATA)/cameras/models $(DATA)/cameras/sketches $(RUNS)/tuning
	for half in 0 1; do $(MEASURE) $(GALLERY) $(THE_419) --model $(RUNS)/tuning/tuned-$$half; done

# The paper's whole experiment, at its own sizes. The hub has no weights for Inception-V2, so ResNet-34 stands in.
BENCHMARK ?= shrec13
RAY ?= auto
GPUS ?= 1
paper: install
	$(EXPERIMENT) $(BENCHMARK) --out $(RUNS)/paper-$(BENCHMARK) --address $(RAY) --device cuda --at-once $(GPUS) \
		--set 'model.backbone={"kind":"resnet","depth":34}' --set first_log_variance=-8 --set losses.triplet=100 \
		--set losses.semantic_margin=1 --set losses.fused_margin=0.6 $(PAPER)

$(RUNS)/sketched.cla:
	mkdir -p $(@D)
	awk -v sketched=" $(notdir $(wildcard $(SHREC)/sketches/*)) " \
		'/^[a-z]/ { wanted = index(sketched, " " $$1 " "); if (wanted) { classes++; shapes += $$3 } } \
		wanted { text = text "\n" $$0 } END { print "PSB 1\n" classes, shapes text }' $(SHREC)/SHREC13_SBR_Model.cla > $@
