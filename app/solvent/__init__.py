"""Credit-risk scoring: calibrated PDs, exact SHAP values and SVM stress scores."""
