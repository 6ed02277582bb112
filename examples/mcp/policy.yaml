version: 1
sources:
  erp:
    mcp: {command: python, args: [erp.py]}
    tools:
      check_stock: {actions: [read]}
      reserve_stock: {actions: [write]}
      delete_customer: {actions: [delete]}
approvers:
  sales-leads:
    members: [lead@example.com]
agents:
  sales-assistant:
    never: [delete]
    approvers: sales-leads
    gateway_wait: 10s
    permissions:
      - {source: erp, read: allow}
      - source: erp
        tool: reserve_stock
        write: allow
        rules:
          - {argument: units, max: 100, otherwise: ask}
