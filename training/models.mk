# Training the shipped models again: `make models`.

RUNS := build/$(if $(TRIAL),trial,runs)
SHIPPED := $(if $(TRIAL),$(RUNS)/shipped,shared/sketchshape/models/shipped)
RESUME = $(if $(wildcard $(@D)/checkpoints/run*),--resume)
TRAIN = $(SKETCHSHAPE) train $(@D) $(RESUME)
UPRIGHT := $(if $(TRIAL),$(SHIPPED),shared/sketchshape/upright)
# With TRIAL=1, every run takes a few steps, and the package is left alone.
trial = $(if $(TRIAL),$(addprefix --set ,$(1)))

MESHES = --unlabelled $(DATA)/kenney --unlabelled $(DATA)/sweethome3d --up y
PERMITTED = --sketches $(DATA)/quickdraw $(MESHES)
WORDS = --words $(DATA)/wordnet
MESH_CREDITS = "3D models by Kenney (CC0)", \
	"Sweet Home 3D furniture by Blend Swap artists, Scopia, Kator Legaz and Reallusion (CC0 and CC BY 3.0)"
CREDITS = "Quick, Draw! by Google (CC BY 4.0), drawings 1 to 150 of each word", $(MESH_CREDITS)
QUATERNIUS_CREDIT = "3D models by Quaternius (CC0)"
RESNET_CREDIT = "First weights from timm/resnet18.a1_in1k (Apache-2.0), which learned from ImageNet"
WORDNET_CREDIT = "Object names from WordNet 3.0, copyright 2006 Princeton University (WordNet licence)"

$(DATA)/sweethome3d: | install
	mkdir -p $@.partial && cd $@.partial && apt-get download sweethome3d-furniture && dpkg-deb -x *.deb .
	for set in $@.partial/usr/share/sweethome3d/furniture/*.sh3f; do $(BIN)/python -m zipfile -e $$set $@.partial/models; done
	mv $@.partial/models $@ && rm -r $@.partial

$(DATA)/wordnet:
	mkdir -p $@.partial && cd $@.partial && apt-get download wordnet-base && dpkg-deb -x *.deb .
	mv $@.partial/usr/share/wordnet $@ && rm -r $@.partial

$(RUNS)/untrained/config.json: | install $(DATA)/sweethome3d
	$(TRAIN) --preset untrained $(PERMITTED) \
		--set model.licence=Apache-2.0 --set 'model.sources=[$(CREDITS)]'

$(RUNS)/classic/config.json: | install $(DATA)/sweethome3d $(DATA)/wordnet
	$(TRAIN) $(PERMITTED) $(WORDS) --set model.name=classic $(call trial,cached_steps=20 rendered_steps=1 vocabulary=16) \
		--set model.licence=Apache-2.0 --set 'model.sources=[$(CREDITS), $(WORDNET_CREDIT)]'

# On whole drawings first. The second run adds unfinished ones, and keeps a share of the first's weights.
OUTLINE = $(TRAIN) --preset outline $(MESHES) --unlabelled $(DATA)/quaternius $(call trial,rendered_steps=2 outline.parts=20) \
	--set model.licence=Apache-2.0 --set 'model.sources=[$(MESH_CREDITS), $(QUATERNIUS_CREDIT), $(RESNET_CREDIT)]'
$(RUNS)/whole/config.json: | install $(DATA)/sweethome3d
	$(OUTLINE) --init edgemac --set outline.unfinished=0

$(RUNS)/outline/config.json: $(RUNS)/whole/config.json
	$(OUTLINE) --init $(<D) --set outline.kept=0.4

$(RUNS)/reader/config.json: $(RUNS)/outline/config.json
	$(TRAIN) --preset reader --init $(<D) $(PERMITTED) --unlabelled $(DATA)/quaternius $(call trial,rendered_steps=2) \
		--set model.licence=Apache-2.0 --set 'model.sources=[$(CREDITS), $(QUATERNIUS_CREDIT), $(RESNET_CREDIT)]'

# The student learns from doodles first, and then from imitation drawings too.
JOIN = $(SKETCHSHAPE) join $(@D) $(RESUME) --look $(RUNS)/reader --sketches $(DATA)/quickdraw --unlabelled $(DATA)/kenney --up y
$(RUNS)/distilled/config.json: $(RUNS)/classic/config.json $(RUNS)/reader/config.json
	$(JOIN) --kind $(RUNS)/classic --set distilled_doodles=12420 $(call trial,distilled_doodles=4 parts=4)

$(RUNS)/default/config.json: $(RUNS)/distilled/config.json
	$(JOIN) --kind $(RUNS)/distilled --set distilled_doodles=1200 --set distilled_imitations=1200 \
		$(call trial,distilled_doodles=4 distilled_imitations=4 parts=4)

$(RUNS)/edgemac/config.json: | install $(DATA)/sweethome3d
	$(TRAIN) --preset edgemac $(MESHES) $(call trial,rendered_steps=2 siamese.pool=20) \
		--set model.licence=Apache-2.0 --set 'model.sources=[$(MESH_CREDITS), $(RESNET_CREDIT)]'

$(RUNS)/bow/config.json: | install $(DATA)/sweethome3d
	$(TRAIN) --preset bow $(MESHES) --set model.licence=Apache-2.0 --set 'model.sources=[$(MESH_CREDITS)]'

$(RUNS)/upright/weights.safetensors: | install $(DATA)/sweethome3d
	$(BIN)/python -m sketchshape_training.upright $(@D) $(DATA)/kenney $(DATA)/sweethome3d

MODEL_NAMES := untrained classic default edgemac bow
models: $(RUNS)/upright/weights.safetensors $(MODEL_NAMES:%=$(RUNS)/%/config.json)
	for model in $(MODEL_NAMES); do \
		mkdir -p $(SHIPPED)/$$model && cp $(addprefix $(RUNS)/$$model/,config.json weights.safetensors README.md) $(SHIPPED)/$$model; \
	done
	cp $< $(UPRIGHT)
