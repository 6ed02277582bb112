version: 1
sources:
  erp:
    definitions:
      - name: check_stock
        description: Look up how many units of a product are in stock.
        inputSchema: {type: object, properties: {sku: {type: string}}, required: [sku]}
      - name: reserve_stock
        description: Reserve units of a product.
        inputSchema:
          type: object
          properties:
            sku: {type: string, title: Product code}
            units: {type: integer, minimum: 1}
            warehouse: {type: string, enum: [north, south], default: north}
            note: {type: string}
          required: [sku, units]
      - name: refund
        description: Refund money to a customer.
        inputSchema:
          type: object
          properties: {order: {type: string}, amount: {type: number}}
          required: [amount]
      - name: email_customer
        description: Send an email.
        inputSchema:
          type: object
          properties:
            to: {type: [string, array], items: {type: string}}
            cc: {type: array, items: {type: string}}
            bcc: {type: array, items: {type: string}}
            body: {type: string}
      - name: orders
        description: Work with orders.
        inputSchema:
          type: object
          properties: {operation: {type: string, enum: [get, list, create, cancel]}, order: {type: string}}
      - name: query
        description: Run a SQL statement.
        inputSchema: {type: object, properties: {statement: {type: string}}, required: [statement]}
      - name: login
        description: Sign in to a supplier's portal.
        inputSchema: {type: object, properties: {user: {type: string}, password: {type: string, minLength: 8}}}
      - name: delete_customer
        description: Delete a customer.
        inputSchema: {type: object, properties: {customer: {type: string}}, required: [customer]}
    tools:
      check_stock: {actions: [read]}
      reserve_stock: {actions: [write]}
      refund: {actions: [send]}
      email_customer: {actions: [send]}
      orders:
        actions: {by: operation, read: [get, list], write: [create], delete: [cancel]}
      query: {actions: {sql: statement, dialect: postgres}}
      login: {actions: [write], idempotent: true, secret_arguments: [password]}
      delete_customer: {actions: [delete]}
approvers:
  sales-leads:
    members: [lead@example.com, deputy@example.com]
  finance:
    members: [cfo@example.com]
roles:
  erp-user:
    permissions:
      - {source: erp, read: allow, write: ask}
agents:
  sales-assistant:
    owner: lead@example.com
    roles: [erp-user]
    never: [delete]
    approvers: sales-leads
    permissions:
      - source: erp
        tool: reserve_stock
        write: allow
        rules:
          - {argument: units, min: 1, max: 100, otherwise: ask}
          - {argument: units, max: 5000, otherwise: deny}
      - source: erp
        tool: email_customer
        send: allow
        rules:
          - {argument: [to, cc, bcc], email_domains: [example.com], otherwise: ask}
      - {source: erp, tool: refund, send: ask, approvers: finance}
  outsider: {}
