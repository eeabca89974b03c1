node box
user1: submit --gpus 1
user1: submit --gpus 1 --time 8h
user1: submit --gpus 4 --time 3d
user2: reserve --gpus 1 --at "sat 09:00" --for 6h
admin: apply --dry-run
  windows: {day: {hours: 10:00-18:00}}
  rules: [{name: day, during: day, max_time: 1h}]
  reservations: {max_length: 2h}
warned "running job 1.0 (user1) is evicted at 10:00, by rule day" "reservation r1 (user2) stays" "waiting job 3.0 (user1) can never start"
never "policy version"
admin: apply
  rules: [{name: closed, deny: true}]
warned "running job 1.0 (user1) is evicted now"
job 1 idle
job 2 running
admin: apply
  batch: {grase: 1s}
refused "line 1" "grace"
admin: rollback 7
refused "there is no policy version 7"
admin: rollback 0
event 08:00 "policy version 2 applied by admin"
reservation r1 upcoming
