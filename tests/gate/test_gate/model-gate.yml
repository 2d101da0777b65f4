action-past-a-shut-gate: rejected (model-gate)
gate-kept-by-another-model: rejected (model-gate)
model-gate: holds
