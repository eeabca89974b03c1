node box
user1: submit --gpus 1
user2: submit --gpus 4
admin: apply
  rules: [{leave_gpus: 1}]
warned "waiting job 2.0 (user2) can never start"
admin: rollback 0
warned "waiting job 2.0 (user2) is possible again"
