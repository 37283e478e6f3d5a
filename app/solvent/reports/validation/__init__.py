"""The validation report: `evidence` computes, `verdict` judges, and `figures` and `page` draw."""
