# With the opportunistic job gone, fewer jobs get earmarks and there seems to be room for it again.
node box1
node box2 --gpus 2 --cpus 8
policy
  queue: easy
  reservations: {horizon: 2d}
  interactive: {preempt_after: 20m}
  windows: {w: {hours: Mon-Fri 09:00-18:00}}
  rules:
  - {during: w, max_time: 1h, overrun: evict}
  - {during: w, max_time: 1h}
user1: submit --runs 30h --opportunistic --checkpoints
user1: reserve --gpus 4 --for 2h --at +5h --cpus 30
break box1 --refuse
after 20m
mend box1
break box1
user2: submit --count 40 --runs 9m --gpus 1
after 3m
mend box1
after 59m
after 29m
after 1h
after 59m
user2: submit --runs 2h --count 3 --priority 200 --nodes 2
user3: submit --gpus 1 --time 10m --runs 9m --linger 10s --count 3 --nodes 2 --rank 1 --others-run 3h
policy
  queue: fair
  reservations: {horizon: 2d, lend_after: 0s}
  windows: {w: {hours: 21:00-09:00}}
  rules:
  - {during: w, leave_gpus: 2, overrun: allow}
user1: submit --gpus 1 --time 1h --runs 2h --count 3
admin: reserve --maintenance --node box1 --for 1h --at +3h
user3: reserve --gpus 2 --for 2h --at +2h
user2: reserve --nodes 2 --gpus 1 --for 6h --at next --with user1
after 4h
never "attempt 7"
