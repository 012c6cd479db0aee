policy: ../payments.yaml
cases:
  - {name: deleting is hidden, call: delete_customer, expect: denied, rule: /hide}
  - name: sixty reads a minute
    steps:
      - {call: list_charges, repeat: 60, expect: allowed}
      - {call: get_charge, expect: rate_limited}
  - name: a refund is at most 500
    steps:
      - {call: create_refund, arguments: {customer: a, currency: usd, amount: 500}, expect: allowed}
      - call: create_refund
        arguments: {customer: a, currency: usd, amount: 500.00000000000000001}
        expect: denied
        rule: /tools/create_refund/deny_if/large
  - {name: an amount in quotes is denied, call: create_refund, arguments: {customer: a, currency: usd, amount: "5"}, expect: denied}
  - {name: an unknown currency is denied, call: create_refund, arguments: {customer: a, currency: gbp, amount: 5}, expect: denied}
  - name: all grants share the day's total
    steps:
      - {call: create_refund, arguments: {customer: a, currency: usd, amount: 500}, repeat: 3, expect: allowed}
      - {call: create_refund, arguments: {customer: b, currency: usd, amount: 500}, expect: allowed}
      - {call: create_refund, arguments: &cent {customer: c, currency: eur, amount: 0.01}, grant: other, expect: rate_limited}
      - wait: 12h
      - {call: create_refund, arguments: *cent, repeat: 3, expect: allowed}
      - {call: create_refund, arguments: *cent, expect: rate_limited, rule: /tools/create_refund/limits/refunds_each}
  - name: webhooks go only to our hosts
    steps:
      - {call: create_webhook, arguments: {url: "https://hooks.example.com/paid"}, expect: allowed}
      - {call: create_webhook, arguments: {url: "https://example.org/paid"}, expect: denied}
  - name: only the docs can be read
    steps:
      - {resource: "docs://refunds", expect: allowed}
      - {resource: "ledger://today", expect: denied}
      - {prompt: summary, expect: denied}
