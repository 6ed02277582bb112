version: 1
sources:
  erp:
    definitions:
      - name: check_stock
        description: Look up how many units of a product are in stock.
        inputSchema:
          type: object
          properties: {sku: {type: string, title: Product code}}
          required: [sku]
      - name: reserve_stock
        description: Reserve units of a product for an order.
        inputSchema:
          type: object
          properties:
            sku: {type: string, title: Product code}
            units: {type: integer, minimum: 1}
            warehouse: {type: string, enum: [north, south], default: north}
          required: [sku, units]
      - name: delete_customer
        description: Delete a customer and their order history.
        inputSchema:
          type: object
          properties: {customer_id: {type: string}}
          required: [customer_id]
    tools:
      check_stock: {actions: [read]}
      reserve_stock: {actions: [write]}
      delete_customer: {actions: [delete]}
approvers:
  sales-leads:
    members: [lead@example.com]
agents:
  sales-assistant:
    owner: lead@example.com
    never: [delete]
    approvers: sales-leads
    permissions:
      - {source: erp, read: allow}
      - source: erp
        tool: reserve_stock
        write: allow
        rules:
          - {argument: units, max: 100, otherwise: ask}
          - {argument: units, max: 5000, otherwise: deny}
