openapi: 3.0.3
info: {title: Vendor, version: 1}
servers:
  - url: https://{region}.shop.example:443/v2/
    variables: {region: {default: api}}
  - url: https://sandbox.shop.example/v2
security: [{bearer: []}]
paths:
  x-internal: true
  /orders:
    get:
      operationId: listOrders
      security: [{key: []}]
      parameters:
        - {name: limit, in: query, required: true, schema: {type: integer}}
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: filter, in: query, style: deepObject, schema: {properties: {state: {enum: [new, paid]}}}}
      responses:
        200:
          description: ok
          content: {application/json; charset=utf-8: {schema: {type: array, items: {$ref: '#/components/schemas/Order'}}}}
  /orders/{order-id}:
    parameters: &id
      - $ref: '#/components/parameters/Id'
    get: &read
      summary: One order.
      responses:
        200: {$ref: '#/components/responses/Order'}
        404: {description: none}
        x-note: 1
    put:
      <<: *read
      summary: Replace an order.
      parameters:
        - {name: Idempotency-Key, in: header, required: true}
        - {name: X-Shop, in: header, required: true}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Order'}}}
  /orders/{id}/cancel:
    parameters: *id
    post:
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {required: [reason], properties: {reason: {type: string}}}
      responses: {204: {description: done}}
  /photos:
    post:
      requestBody:
        content: {multipart/form-data: {schema: {properties: {file: {type: string, format: binary}}}}}
      responses: {default: {description: unsaid}}
  /photos/{name}.{ext}:
    get: {responses: {200: {description: ok}}}
  /remote:
    get: {responses: {200: {$ref: 'other.yaml#/Thing'}}}
  /broken:
    get: {parameters: 7}
    put: {responses: {200: {$ref: '#/nowhere'}}}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    key: {type: apiKey, in: query, name: key}
  parameters:
    Id: {name: order-id, in: path, required: true}
  responses:
    Order:
      description: ok
      content: {application/json: {schema: {$ref: '#/components/schemas/Order'}}}
  schemas:
    Order:
      required: [id, total]
      properties:
        id: {type: string, format: uuid, readOnly: true}
        total: {type: number}
        parent: {$ref: '#/components/schemas/Order'}
