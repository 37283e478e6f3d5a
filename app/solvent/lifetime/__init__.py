"""PD over time: hazards of default and repayment, macro scenarios, and expected credit loss."""
