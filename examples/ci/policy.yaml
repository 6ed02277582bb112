version: 1
sources:
  quotes:
    team: sales
    file: quotes-tools.json
    tools:
      get_quote: {actions: [read]}
      send_quote: {actions: [send]}
approvers:
  sales-leads: {team: sales, members: [lead@example.com]}
agents:
  quote-writer:
    team: sales
    owner: lead@example.com
    approvers: sales-leads
    permissions:
      - {source: quotes, read: allow}
      - source: quotes
        tool: send_quote
        send: allow
        rules:
          - {argument: discount, max: 10, otherwise: ask}
