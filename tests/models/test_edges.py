"""The two backbones that see lines, and the edge map that makes lines of a photo."""

import math

import numpy as np
import pytest
import torch

from sketchshape.models.backbones.bow import BowConfig, Vocabulary
from sketchshape.models.backbones.bow.network import BagOfWords, orientation_maps
from sketchshape.models.backbones.edgemac import EdgeMacConfig
from sketchshape.models.backbones.edgemac.network import EdgeFilter, EdgeMac
from sketchshape.sketches.edges import EdgeMap


def stroke(size=64):
    """One upright line, left of the middle."""
    picture = torch.ones(1, size, size)
    picture[:, 8:-8, 20] = 0
    return picture


def test_the_edge_filter_matches_worked_values_and_learns():
    layer = EdgeFilter()
    layer.load_state_dict({"power": torch.tensor(0.5), "threshold": torch.tensor(0.25)})
    filtered = layer(torch.tensor([0, 0.16, 0.25, 0.252, 0.81]))
    assert filtered.tolist() == pytest.approx([0, 0, 0.25, 0.252**0.5 / (1 + math.exp(-1)), 0.9], abs=1e-5)
    filtered[2].backward()
    assert layer.threshold.grad.item() == pytest.approx(-0.5 * 500 / 4)
    assert layer.power.grad.item() == pytest.approx(0.25 * math.log(0.25))


def test_an_edge_map_is_a_stroke_along_each_edge_whatever_the_exposure():
    photo = torch.zeros(1, 256, 256)
    photo[:, :, 100], photo[:, :, 101:], photo[:, :, 200], photo[:, :, 201:] = 0.4, 0.8, 0.9, 1
    for variant in (photo, 1 - photo, 0.2 + photo / 3):
        row = 1 - EdgeMap(256, 1.5, 3)(variant)[0, 128]
        assert (row > 0.05).nonzero().flatten().tolist() == [99, 100, 101, 199, 200, 201]
        assert (row[100].item(), row[200].item()) == pytest.approx((1, 0.5), abs=1e-3)  # a quarter of the contrast


def test_descriptors_are_averaged_over_scales_and_the_mirror_image():
    def network(**settings):
        torch.manual_seed(0)
        return EdgeMac(EdgeMacConfig(size=64, **settings)).eval()

    plain, picture = network(), stroke()
    doubled = torch.nn.functional.interpolate(picture[None], scale_factor=2, mode="bilinear")[0]
    views = [plain.describe(each) for each in (picture, doubled, picture.flip(2), doubled.flip(2))]
    assert not torch.allclose(views[0], views[2], atol=1e-4)
    torch.testing.assert_close(network(scales=(1, 2), mirror=True)(picture), sum(views) / 4)


def test_a_stroke_falls_in_the_bin_of_its_orientation():
    upright, slanted = stroke(), 1 - torch.eye(64)[None]
    pictures = torch.cat([upright, slanted.flip(2), upright.transpose(1, 2), slanted])
    totals = orientation_maps(pictures).sum(dim=(2, 3))
    assert totals.argmax(dim=1).tolist() == [0, 1, 2, 3]
    assert (totals.amax(dim=1) > 0.85 * totals.sum(dim=1)).all()


def test_a_bag_is_the_root_of_each_words_share_in_each_vocabulary():
    vocabularies = Vocabulary(region=0.25, power=0.5), Vocabulary(region=0.5, power=1)
    backbone = BagOfWords(BowConfig(size=64, words=6, vocabularies=vocabularies))
    picture, expected = stroke() * stroke().transpose(1, 2), []
    for number in range(2):
        descriptors, inked = backbone.local_descriptors(orientation_maps(picture), number)
        found = descriptors[inked].numpy()
        assert 0 < len(found) < 256
        words = found[np.random.default_rng(0).permutation(len(found))[:6]]
        backbone.words[number] = torch.tensor(words)
        nearest = np.linalg.norm(found[:, None] - words, axis=2).argmin(axis=1)
        expected.append(np.sqrt(np.bincount(nearest, minlength=6) / len(found) / 2))
    bags = backbone(picture)[0]
    np.testing.assert_allclose(bags[0], np.concatenate(expected), atol=1e-6)
    torch.testing.assert_close(bags[1:].square().sum(dim=0), bags[0].square())
