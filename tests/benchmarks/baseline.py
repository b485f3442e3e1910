"""What a user would write in an afternoon.

PyTorch3D's CPU renderer, SigLIP at 224 px in torch fp32, the mean over views, and NumPy's cosine.
"""

import numpy as np
import torch
import trimesh
from PIL import Image
from transformers import SiglipVisionModel, logging

from sketchshape.models.backbones.siglip import SiglipConfig

CONFIG = SiglipConfig()
LOAD_ONLY = (
    "from transformers import SiglipVisionModel; "
    f"SiglipVisionModel.from_pretrained({CONFIG.repository!r}, revision={CONFIG.revision!r})"
)


class Baseline:
    def __init__(self, call_pytorch3d, angles):
        logging.set_verbosity_error()  # or it lists every weight of the text tower as unused
        self.model = SiglipVisionModel.from_pretrained(CONFIG.repository, revision=CONFIG.revision).eval()
        self.call_pytorch3d, self.angles = call_pytorch3d, angles

    @torch.inference_mode()
    def embed(self, pictures):
        vector = self.model(torch.tensor(pictures).permute(0, 3, 1, 2) / 127.5 - 1).pooler_output.mean(0).numpy()
        return vector / np.linalg.norm(vector)

    def index(self, path):
        mesh = trimesh.load_mesh(path, process=False)
        vertices, faces = np.float32(mesh.vertices), np.int64(mesh.faces)
        return self.embed(
            self.call_pytorch3d("baseline_views", vertices=vertices, faces=faces, angles=self.angles)["views"]
        )

    def search(self, sketch, vectors):
        query = self.embed(np.asarray(Image.open(sketch).convert("RGB").resize((224, 224)))[None])
        return np.argsort(-(vectors @ query))[:10]
