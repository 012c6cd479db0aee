# For a payments server: bound each refund, the day's total and each customer's share.
version: "1"
default: deny
log_arguments: redacted

hide: ["delete_*"]

tools:
  "{list,get}_*":
    limits:
      - {counter: reads, window: minute, max: 60}

  create_refund:
    require:
      - name: known_currency
        conditions:
          - {path: args.currency, op: in, value: [usd, eur]}
    deny_if:
      - name: large
        conditions:
          - {path: args.amount, op: gt, value: 500}
        on_deny: A refund over 500 needs a person.
    limits:
      - counter: refunded
        window: day
        max: 2000
        increment_from: args.amount
        scope: server
        refund_on_error: true
      - {counter: refunds_each, window: week, max: 3, per: args.customer}

  create_webhook:
    require:
      - conditions:
          - {path: args.url, op: host_in, value: ["*.example.com"]}

resources:
  allow: ["docs://*"]
sampling: deny
