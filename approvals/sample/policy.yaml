version: 1
approvers:
  sales-leads:
    members: [lead@example.com, admin@example.com]
  finance:
    members: [controller@example.com, treasurer@example.com, admin@example.com]
    escalate: {after: 4h, to: directors}
  directors:
    members: [director@example.com, treasurer@example.com]
    quorum: 2
roles:
  erp-user:
    description: Looks things up in the ERP, and asks before changing them.
    permissions:
      - {source: erp, read: allow, write: ask}
agents:
  sales-assistant:
    description: Answers the sales team's questions and reserves stock for their orders.
    owner: lead@example.com
    roles: [erp-user]
    never: [delete]
    approvers: sales-leads
    permissions:
      - source: erp
        tool: reserve_stock
        write: allow
        rules:
          - {argument: units, max: 100, otherwise: ask}
          - {argument: units, max: 5000, otherwise: deny}
      - source: erp
        tool: email_customer
        send: allow
        rules:
          - {argument: [to, cc], email_domains: [example.com], otherwise: ask}
      - {source: payments, tool: get_payment, read: allow}
      - {source: payments, tool: refund, send: ask, approvers: finance}
  support-agent:
    description: Works the helpdesk queue and gives small refunds.
    owner: support@example.com
    roles: [erp-user]
    approvers: sales-leads
    permissions:
      - {source: helpdesk, read: allow, write: allow, send: allow}
      - {source: helpdesk, tool: tag_ticket, write: ask}
      - source: payments
        tool: refund
        send: allow
        approvers: finance
        rules:
          - {argument: amount, min: 0.01, max: 50, otherwise: ask}
        limits:
          - {sum: amount, max: 300, per: 1d, otherwise: ask}
  payables-clerk:
    description: Matches supplier invoices and pays them.
    owner: controller@example.com
    approvers: finance
    permissions:
      - {source: payments, read: allow}
      - {source: payments, tool: pay_invoice, send: ask}
  report-writer:
    description: Writes the weekly sales and stock reports.
    owner: analyst@example.com
    token_budget: 120
    permissions:
      - {source: reporting, read: allow, write: ask, delete: allow}
      - source: reporting
        tool: read_file
        rules:
          - {argument: path, under: [/shared/reports], otherwise: deny}
