# The grace is longer than the reservation, so no eviction could let the job in. It is told what
# really is in its way.
node box1
policy
  batch: {grace: 2m}
  opportunistic: [batch]
  rules:
  - {leave_gpus: 2, jobs: [batch, reservations], overrun: evict}
user2: submit --gpus 2
user1: submit --gpus 1
user1: reserve --gpus 1 --for 40s
why 2 omits "being stopped"
job 1 running attempts 1
