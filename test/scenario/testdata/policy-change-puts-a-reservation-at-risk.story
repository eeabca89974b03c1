node box
policy
  opportunistic: [batch]
user1: submit --gpus 4 --time 8h
user2: reserve --gpus 4 --at 10:00 --for 1h
admin: rollback 0
warned "reservation r1 (user2) is at risk"
reservation r1 at-risk
