node box
policy
  windows: {noon: {hours: 12:00-13:00}}
  rules: [{during: noon, deny: true, jobs: [batch, reservations]}]
user1: reserve --gpus 4 --for 3h
user1: submit --gpus 4 --time 5h --reservation r1
user1: extend r1 2h
warned "job 1.0 cannot be given the extra time"
at 12:00
job 1 failed ended 10:59:30
