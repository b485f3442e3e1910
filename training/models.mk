# Training the shipped models again: `make models`.

SHIPPED := shared/sketchshape/models/shipped
RUNS := build/runs
TRAIN = $(SKETCHSHAPE) train $(@D) $(if $(wildcard $(@D)/checkpoints/run),--resume)

PERMITTED = --sketches $(DATA)/quickdraw --unlabelled $(DATA)/kenney --unlabelled $(DATA)/sweethome3d --up y
WORDS = --words $(DATA)/wordnet
CREDITS = "Quick, Draw! by Google (CC BY 4.0), drawings 1 to 150 of each word", \
	"3D models by Kenney (CC0)", \
	"Sweet Home 3D furniture by Blend Swap artists, Scopia, Kator Legaz and Reallusion (CC0 and CC BY 3.0)"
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

$(RUNS)/default/config.json: | install $(DATA)/sweethome3d $(DATA)/wordnet
	$(TRAIN) $(PERMITTED) $(WORDS) \
		--set model.licence=Apache-2.0 --set 'model.sources=[$(CREDITS), $(WORDNET_CREDIT)]'

upright: | install $(DATA)/sweethome3d
	$(BIN)/python -m sketchshape_training.upright shared/sketchshape/upright/weights.safetensors \
		$(DATA)/kenney $(DATA)/sweethome3d

models: upright $(RUNS)/untrained/config.json $(RUNS)/default/config.json
	for model in untrained default; do \
		mkdir -p $(SHIPPED)/$$model && \
		cp $(RUNS)/$$model/config.json $(RUNS)/$$model/weights.safetensors $(RUNS)/$$model/README.md $(SHIPPED)/$$model; \
	done
