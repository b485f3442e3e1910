# The rows of docs/experiments.md for the thesis's methods. It follows results.mk, whose variables it uses.

QMUL = --gallery $(DATA)/qmul/$*/$(1)/images --queries $(DATA)/qmul/$*/$(1)/sketches
results/qmul-shoes results/qmul-chairs: results/qmul-%: $(RUNS)/qmul-%/config.json
	$(EVALUATE) $(call QMUL,test) --match instance --model edgemac
	$(EVALUATE) $(call QMUL,test) --match instance --model $(<D)
.PRECIOUS: $(RUNS)/qmul-%/config.json $(RUNS)/part-%/config.json
$(RUNS)/qmul-%/config.json: | install
	$(SKETCHSHAPE) whiten $(@D) $(call QMUL,train) --model edgemac

# One model on the open protocol, and on the instance one with freehand sketches and with renders.
define both-protocols
	$(EVALUATE) $(GALLERY) $(THE_419) --model $(1)
	$(EVALUATE) $(CAMERA_GALLERY) --queries $(DATA)/cameras/sketches --model $(1)
	$(EVALUATE) $(CAMERA_GALLERY) --drawn 5 --model $(1)
endef

results/bow: install
	$(call both-protocols,bow)

# The shipped edgemac's weights at one scale, with one thing changed and the whitening fitted again.
edgemac = --preset edgemac --init edgemac $(foreach setting,rendered_steps=0 model.backbone.scales=[1] $(1),--set '$(setting)')
part-mac := $(call edgemac)
part-spoc := $(call edgemac,model.backbone.pooling=spoc)
part-gem := $(call edgemac,model.backbone.pooling=gem rendered_steps=50)
part-rmac := $(call edgemac,model.backbone.pooling=rmac)
part-crow := $(call edgemac,model.backbone.pooling=crow)
part-no-whitening := $(call edgemac,whitening=pca whitening_power=0)
part-pca := $(call edgemac,whitening=pca whitening_power=0.5)
part-128 := $(call edgemac,model.heads.semantic_size=128 model.heads.cell_size=8)
part-one-vocabulary := --preset bow --set 'model.backbone.vocabularies=[{"region":0.35,"power":0.5}]'

results/part-%: $(RUNS)/part-%/config.json
	$(call both-protocols,$(<D))
$(RUNS)/part-%/config.json: | install $(DATA)/sweethome3d
	$(TRAIN) $(MESHES) $(part-$*)

rerank-none := --set diffusion=null $(NO_EXPANSION)
rerank-diffusion := $(NO_EXPANSION)
rerank-expansion := --set diffusion=null --set expansion_neighbours=5
rerank-both := --set expansion_neighbours=5
results/rerank-%: $(RUNS)/part-mac/config.json
	$(EVALUATE) $(GALLERY) $(THE_419) --model $(<D) $(rerank-$*)

# Re-ranking on the classic model, judged by validation drawings.
VALIDATION = $(subst --split test,--split validation,$(QUICK_DRAW))
SPARSE_GALLERY = --gallery $(SHREC)/models --gallery-classes $(RUNS)/sparse.cla --up y
results/classic-rerank-%: install $(RUNS)/sparse.cla
	$(EVALUATE) $(GALLERY) $(VALIDATION) --model classic $(rerank-$*)
	$(EVALUATE) $(SPARSE_GALLERY) $(VALIDATION) --model classic $(rerank-$*)
# The first shape of each class
$(RUNS)/sparse.cla:
	mkdir -p $(@D)
	awk 'NR == 2 { print "PSB 1\n" $$1, $$1 } /^[a-z]/ { print "\n" $$1, 0, 1; getline; print $$1 + 0 }' \
		$(SHREC)/SHREC13_SBR_Model.cla > $@

results/conceal: install
	$(BIN)/python -m tests.benchmarks.concealment $(SHREC)/models $(SHREC)/sketches
