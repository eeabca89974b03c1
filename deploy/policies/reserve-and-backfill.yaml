# Anyone may reserve GPUs. Batch work fills the time until a reservation and hands over,
# and the owner's work is ended when the reservation is over.
reservations:
  max_length: 8h
  gpu_hours_per_week: 64
  lend_after: 15m    # unused this long, the GPUs take opportunistic jobs until the owner comes
  warn: [15m, 2m]    # before the end
