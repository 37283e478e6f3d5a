"""Models in and out: those of other tools as bundles, and bundles as SQL, ONNX, PMML and points."""
