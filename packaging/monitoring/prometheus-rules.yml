# Alert rules for siamgate. They expect its scrape job to be named "siamgate".
groups:
  - name: siamgate
    rules:
      - alert: SiamgateDown
        expr: up{job="siamgate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "siamgate on {{ $labels.instance }} does not answer"
          description: "No new blocks are placed. See 'journalctl -u siamgate'."
      - alert: SiamgateDetached
        expr: siamgate_interface_attached == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.interface }} on {{ $labels.instance }} is not guarded"
          description: "Run 'siamgate doctor -i {{ $labels.interface }}'."
      - alert: SiamgateSuspended
        expr: siamgate_suspended == 1
        labels: {severity: critical}
        annotations:
          summary: "Automatic blocks on {{ $labels.instance }} hit too many known clients"
          description: "They are suspended. Review 'siamgate blocks', then run 'siamgate resume'."
      - alert: SiamgatePaused
        expr: siamgate_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "siamgate on {{ $labels.instance }} has been paused for an hour"
          description: "Nothing is dropped until 'siamgate resume'."
      - alert: SiamgateFlood
        expr: rate(siamgate_dropped_packets_total{reason="flood"}[5m]) > 100
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is under a flood"
          description: "'siamgate blocks' names the victim."
      - alert: SiamgateLosesEvents
        expr: rate(siamgate_events_lost_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The daemon on {{ $labels.instance }} cannot keep up with the kernel"
          description: "Attacks are blocked later. Give it more CPU time."
      - alert: SiamgateLosesAlerts
        expr: increase(siamgate_log_lost_lines_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "siamgate on {{ $labels.instance }} cannot write its log"
          description: "Check the free space, or the program that reads it."
      - alert: SiamgateEvictsBlocks
        expr: increase(siamgate_blocks_evicted_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "siamgate on {{ $labels.instance }} ends blocks early to make room for others"
          description: "Raise the size of the tables in siamgate.conf and restart."
      - alert: SiamgateTableFull
        expr: siamgate_table_used_slots / siamgate_table_slots > 0.8
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.table }} table on {{ $labels.instance }} is nearly full"
          description: "Raise its size in siamgate.conf and restart."
      - alert: SiamgateReloadRefused
        expr: increase(siamgate_reloads_refused_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "siamgate on {{ $labels.instance }} refused a new configuration"
          description: "The old one still runs. 'siamgate run --check' names the fault."
      - alert: SiamgateRepliesMissing
        expr: siamgate_replies_missing == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "siamgate on {{ $labels.instance }} does not see the replies"
          description: "Attach it to each uplink, in one group."
