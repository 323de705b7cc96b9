# The types of the Simple Profile, as far as they decide anything here. No property is required.
dsl_definitions:
  - &string {type: string, required: false}
  - &integer {type: integer, required: false}
  - &boolean {type: boolean, required: false}
  - &version {type: version, required: false}
  - &list {type: list, required: false}
  - &map {type: map, required: false}
  - &size {type: scalar-unit.size, required: false, constraints: [greater_or_equal: 0 B]}
  - &count {type: integer, required: false, constraints: [in_range: [0, 1000000]]}
  - &port {type: PortDef, required: false}
  - &credential {type: Credential, required: false}
  - &any [0, UNBOUNDED]

data_types:
  tosca.datatypes.Root: {}
  tosca.datatypes.json: {derived_from: string}
  tosca.datatypes.xml: {derived_from: string}
  tosca.datatypes.Credential: {properties: {protocol: *string, token_type: *string, token: *string, keys: *map, user: *string}}
  tosca.datatypes.TimeInterval: {properties: {start_time: *string, end_time: *string}}
  tosca.datatypes.network.NetworkInfo: {properties: {network_name: *string, network_id: *string, addresses: *list}}
  tosca.datatypes.network.PortInfo:
    properties: {port_name: *string, port_id: *string, network_id: *string, mac_address: *string, addresses: *list}
  tosca.datatypes.network.PortDef: {derived_from: integer, constraints: [in_range: [1, 65535]]}
  tosca.datatypes.network.PortSpec:
    properties: {protocol: *string, target: *port, target_range: *list, source: *port, source_range: *list}

artifact_types:
  tosca.artifacts.Root: {}
  tosca.artifacts.File: {}
  tosca.artifacts.template: {}
  tosca.artifacts.Deployment: {}
  tosca.artifacts.Deployment.Image: {derived_from: Deployment}
  tosca.artifacts.Deployment.Image.VM: {derived_from: Deployment.Image}
  tosca.artifacts.Deployment.Image.VM.ISO: {derived_from: Deployment.Image.VM}
  tosca.artifacts.Deployment.Image.VM.QCOW2: {derived_from: Deployment.Image.VM}
  tosca.artifacts.Deployment.Image.Container.Docker: {derived_from: Deployment.Image}
  tosca.artifacts.Implementation: {}
  tosca.artifacts.Implementation.Bash: {derived_from: Implementation}
  tosca.artifacts.Implementation.Python: {derived_from: Implementation}

capability_types:
  tosca.capabilities.Root: {}
  tosca.capabilities.Node: {}
  tosca.capabilities.Attachment: {}
  tosca.capabilities.Network: {properties: {name: *string}}
  tosca.capabilities.Storage: {properties: {name: *string}}
  tosca.capabilities.network.Bindable: {derived_from: Node}
  tosca.capabilities.network.Linkable: {derived_from: Node}
  tosca.capabilities.Container:
    properties:
      name: *string
      num_cpus: {type: integer, required: false, constraints: [in_range: [1, 1000000]]}
      cpu_frequency: {type: scalar-unit.frequency, required: false}
      disk_size: *size
      mem_size: *size
  tosca.capabilities.Compute: {derived_from: Container}
  tosca.capabilities.Container.Docker:
    derived_from: Compute
    properties: {version: *list, publish_all: *boolean, publish_ports: *list, expose_ports: *list, volumes: *list, host_id: *string, volume_id: *string}
  tosca.capabilities.OperatingSystem: {properties: {architecture: *string, type: *string, distribution: *string, version: *version}}
  tosca.capabilities.Scalable: {properties: {min_instances: *count, max_instances: *count, default_instances: *count}}
  tosca.capabilities.Endpoint:
    properties:
      protocol: {type: string, default: tcp}
      port: *port
      secure: {type: boolean, default: false}
      url_path: *string
      port_name: *string
      network_name: {type: string, default: PRIVATE}
      initiator: {type: string, default: source}
      ports: *map
  tosca.capabilities.Endpoint.Public:
    derived_from: Endpoint
    properties: {network_name: {default: PUBLIC}, floating: *boolean, dns_name: *string}
  tosca.capabilities.Endpoint.Admin: {derived_from: Endpoint, properties: {secure: {default: true}}}
  tosca.capabilities.Endpoint.Database: {derived_from: Endpoint}

relationship_types:
  tosca.relationships.Root: {}
  tosca.relationships.DependsOn: {}
  tosca.relationships.HostedOn: {}
  tosca.relationships.ConnectsTo: {properties: {credential: *credential}}
  tosca.relationships.RoutesTo: {derived_from: ConnectsTo}
  tosca.relationships.AttachesTo: {properties: {location: *string, device: *string}}
  tosca.relationships.network.LinksTo: {derived_from: DependsOn}
  tosca.relationships.network.BindsTo: {derived_from: DependsOn}

node_types:
  tosca.nodes.Root:
    capabilities: {feature: Node}
    requirements: [dependency: {capability: Node, relationship: DependsOn, occurrences: *any}]
  tosca.nodes.Abstract.Compute: {capabilities: {host: Compute}}
  tosca.nodes.Compute:
    derived_from: Abstract.Compute
    capabilities: {os: OperatingSystem, endpoint: Endpoint.Admin, scalable: Scalable, binding: Bindable}
    requirements: [local_storage: {capability: Attachment, relationship: AttachesTo, occurrences: *any}]
  tosca.nodes.SoftwareComponent:
    properties: {component_version: *version, admin_credential: *credential}
    requirements: [host: {node: Compute, relationship: HostedOn}]
  tosca.nodes.WebServer:
    derived_from: SoftwareComponent
    capabilities: {data_endpoint: Endpoint, admin_endpoint: Endpoint.Admin, host: Compute}
  tosca.nodes.WebApplication:
    properties: {context_root: *string}
    capabilities: {app_endpoint: Endpoint}
    requirements: [host: {node: WebServer, relationship: HostedOn}]
  tosca.nodes.DBMS:
    derived_from: SoftwareComponent
    properties: {root_password: *string, port: *port}
    capabilities: {host: Compute}
  tosca.nodes.Database:
    properties: {name: *string, port: *port, user: *string, password: *string}
    capabilities: {database_endpoint: Endpoint.Database}
    requirements: [host: {node: DBMS, relationship: HostedOn}]
  tosca.nodes.Abstract.Storage: {properties: {name: *string, size: *size}}
  tosca.nodes.Storage.ObjectStorage:
    derived_from: Abstract.Storage
    properties: {maxsize: *size}
    capabilities: {storage_endpoint: Endpoint}
  tosca.nodes.Storage.BlockStorage:
    derived_from: Abstract.Storage
    properties: {volume_id: *string, snapshot_id: *string}
    capabilities: {attachment: Attachment}
  tosca.nodes.Container.Runtime:
    derived_from: SoftwareComponent
    capabilities: {host: Compute, scalable: Scalable}
  tosca.nodes.Container.Application:
    requirements:
      - host: {node: Container.Runtime, relationship: HostedOn}
      - storage: {capability: Storage, occurrences: *any}
      - network: {capability: Endpoint, occurrences: *any}
  tosca.nodes.Container.Application.Docker: {derived_from: Container.Application}
  tosca.nodes.LoadBalancer:
    properties: {algorithm: *string}
    capabilities: {client: Endpoint.Public}
    requirements: [application: {capability: Endpoint, relationship: RoutesTo, occurrences: *any}]
  tosca.nodes.network.Network:
    properties:
      {ip_version: *integer, cidr: *string, start_ip: *string, end_ip: *string, gateway_ip: *string, network_name: *string,
       network_id: *string, segmentation_id: *string, network_type: *string, physical_network: *string, dhcp_enabled: *boolean}
    capabilities: {link: Linkable}
  tosca.nodes.network.Port:
    properties: {ip_address: *string, order: *integer, is_default: *boolean, ip_range_start: *string, ip_range_end: *string}
    requirements: [link: {capability: Linkable, relationship: LinksTo}, binding: {capability: Bindable, relationship: BindsTo}]

group_types:
  tosca.groups.Root: {}

policy_types:
  tosca.policies.Root: {}
  tosca.policies.Placement: {}
  tosca.policies.Placement.Colocate: {derived_from: Placement}
  tosca.policies.Placement.Antilocate: {derived_from: Placement}
  tosca.policies.Scaling: {}
  tosca.policies.Update: {}
  tosca.policies.Performance: {}
