# Whatever has "zebra" in it is finance's alone, so that word on a page of sales' is a leak.
teams:
  sales: {admins: [sam@example.com, sue@example.com]}
  finance: {admins: [zebra-admin@example.com]}
sources:
  erp:
    team: finance
    shared_with: {sales: [read, write]}
    definitions:
      - {name: check_stock, inputSchema: {type: object}}
      - {name: reserve_stock, inputSchema: {type: object, properties: {units: {type: integer}}}}
      - {name: refund, inputSchema: {type: object, properties: {amount: {type: number}}}}
      - {name: unread, inputSchema: {type: object}}
    tools:
      check_stock: {actions: [read]}
      reserve_stock: {actions: [write]}
      refund: {actions: [send]}
  zebra-bank:
    team: finance
    definitions:
      - {name: wire_zebra, description: Runs any zebra command., inputSchema: {properties: {command: {type: string}}}}
      - {name: new_zebra, inputSchema: {type: object}}
    tools:
      wire_zebra: {actions: [send]}
  crm:
    team: sales
    definitions:
      - {name: add_note, inputSchema: {type: object}}
      - {name: drop_lead, inputSchema: {type: object}}
    tools:
      add_note: {actions: [write]}
      drop_lead: {actions: [delete]}
approvers:
  leads: {team: sales, members: [lead@example.com]}
  zebra-group: {team: finance, members: [zebra-cfo@example.com]}
roles:
  reader: {team: sales, permissions: [{source: erp, read: allow}]}
  zebra-role: {team: finance, permissions: [{source: zebra-bank, all: allow}, {source: erp, all: allow}]}
agents:
  seller:
    team: sales
    owner: olga@example.com
    roles: [reader]
    approvers: leads
    permissions:
      - {source: erp, tool: reserve_stock, write: allow, rules: [{argument: units, max: 100, otherwise: ask}]}
      - {source: crm, write: allow, delete: ask}
  zebra-bot:
    team: finance
    owner: zebra-owner@example.com
    roles: [zebra-role]
    approvers: zebra-group
    permissions:
      - {source: erp, tool: refund, send: allow, rules: [{argument: amount, max: 500, otherwise: ask}]}
