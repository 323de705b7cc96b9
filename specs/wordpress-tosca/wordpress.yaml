tosca_definitions_version: tosca_simple_yaml_1_3

description: >
  WordPress with Apache and PHP on one machine and its database on another, from Debian 12's packages.
  This is the reference scenario of TORCH (CLOSER 2019).
  Set DB_PASSWORD and ADMIN_PASSWORD in the environment to deploy it.

interface_types:
  Maintenance:
    derived_from: tosca.interfaces.Root
    operations: {backup: {}, pause: {}, resume: {}}

node_types:
  PHP:
    derived_from: tosca.nodes.SoftwareComponent
  Database:
    derived_from: tosca.nodes.Database
    interfaces:
      Maintenance: {type: Maintenance}
  WordPress:
    derived_from: tosca.nodes.WebApplication
    requirements:
      - php: {capability: tosca.capabilities.Node, node: PHP, relationship: tosca.relationships.DependsOn}
      - database: {capability: tosca.capabilities.Endpoint.Database, node: Database, relationship: tosca.relationships.ConnectsTo}
    interfaces:
      Maintenance: {type: Maintenance}

topology_template:
  inputs:
    title: {type: string, default: A blog}
    admin_email: {type: string, default: admin@example.com}
    admin_password: {type: string}
    db_name: {type: string, default: wordpress, constraints: [pattern: "[a-z][a-z0-9_]*"]}
    db_user: {type: string, default: wordpress, constraints: [pattern: "[a-z][a-z0-9_]*"]}
    db_password: {type: string}
    db_port: {type: integer, default: 3306, constraints: [in_range: [1024, 65535]]}

  node_templates:
    web_server:
      type: tosca.nodes.Compute
      capabilities:
        host: {properties: {num_cpus: 1, mem_size: 1 GB}}
        os: {properties: {type: linux, distribution: debian, version: "12"}}

    db_server:
      type: tosca.nodes.Compute
      capabilities:
        host: {properties: {num_cpus: 1, mem_size: 2 GB}}
        os: {properties: {type: linux, distribution: debian, version: "12"}}

    mysql:
      type: tosca.nodes.DBMS
      properties:
        port: {get_input: db_port}
      requirements:
        - host: db_server
      interfaces:
        Standard:
          operations:
            create:
              implementation: {primary: scripts/install.sh, timeout: 900}
              inputs: {PACKAGES: mariadb-server}
            configure:
              implementation: scripts/mysql-configure.sh
              inputs:
                ADDRESS: {get_attribute: [HOST, private_address]}
                PORT: {get_property: [SELF, port]}
            start: {implementation: scripts/start.sh, inputs: {SERVICE: mariadb}}
            stop: {implementation: scripts/stop.sh, inputs: {SERVICE: mariadb}}

    database:
      type: Database
      properties:
        name: {get_input: db_name}
        user: {get_input: db_user}
        password: {get_input: db_password}
      requirements:
        - host: mysql
      interfaces:
        Standard:
          operations:
            configure:
              implementation: scripts/database-configure.sh
              inputs: {DB_NAME: {get_property: [SELF, name]}}
        Maintenance:
          operations:
            backup:
              implementation: scripts/database-backup.sh
              inputs: {DB_NAME: {get_property: [SELF, name]}}

    apache:
      type: tosca.nodes.WebServer
      capabilities:
        data_endpoint: {properties: {port: 80, network_name: PUBLIC}}
      requirements:
        - host: web_server
      interfaces:
        Standard:
          operations:
            create:
              implementation: {primary: scripts/install.sh, timeout: 900}
              inputs: {PACKAGES: apache2}
            start: {implementation: scripts/start.sh, inputs: {SERVICE: apache2}}
            stop: {implementation: scripts/stop.sh, inputs: {SERVICE: apache2}}

    php:
      type: PHP
      requirements:
        - host: web_server
        - dependency: apache
      interfaces:
        Standard:
          operations:
            create:
              implementation: {primary: scripts/install.sh, timeout: 900}
              inputs: {PACKAGES: libapache2-mod-php php-mysql}

    wordpress:
      type: WordPress
      metadata: {keep: "true"} # its uploads
      requirements:
        - host: apache
        - php: php
        - database:
            node: database
            relationship:
              type: tosca.relationships.ConnectsTo
              interfaces:
                Configure:
                  inputs:
                    CLIENT: {get_attribute: [SOURCE, private_address]}
                    DB_NAME: {get_property: [TARGET, name]}
                    DB_USER: {get_property: [TARGET, user]}
                  operations:
                    pre_configure_target:
                      implementation: scripts/database-admit.sh
                      inputs: {DB_PASSWORD: {get_property: [TARGET, password]}}
                    remove_source: scripts/database-dismiss.sh
      artifacts:
        site: {type: tosca.artifacts.File, file: scripts/wordpress.conf}
      interfaces:
        Standard:
          operations:
            create:
              implementation: {primary: scripts/install.sh, timeout: 900}
              inputs: {PACKAGES: wordpress wordpress-theme-twentytwentythree}
            configure:
              implementation: scripts/wordpress-configure.sh
              inputs:
                DB_HOST: {concat: [{get_attribute: [db_server, private_address]}, ":", {get_property: [mysql, port]}]}
                DB_NAME: {get_property: [database, name]}
                DB_USER: {get_property: [database, user]}
                DB_PASSWORD: {get_property: [database, password]}
                URL: {concat: ["http://", {get_attribute: [web_server, public_address]}]}
                TITLE: {get_input: title}
                ADMIN_EMAIL: {get_input: admin_email}
                ADMIN_PASSWORD: {get_input: admin_password}
            start: scripts/wordpress-start.sh
            stop: scripts/wordpress-stop.sh
        Maintenance:
          operations:
            pause: scripts/wordpress-stop.sh
            resume: scripts/wordpress-start.sh

  workflows:
    quiet_backup:
      description: Back the database up while nobody writes to it.
      steps:
        pause: {target: wordpress, activities: [call_operation: Maintenance.pause], on_success: [dump]}
        dump: {target: database, activities: [call_operation: Maintenance.backup], on_success: [resume]}
        resume: {target: wordpress, activities: [call_operation: Maintenance.resume]}

  outputs:
    url:
      value: {concat: ["http://", {get_attribute: [web_server, public_address]}, "/"]}
    database:
      value: {concat: [{get_attribute: [db_server, private_address]}, ":", {get_property: [mysql, port]}]}
    version:
      value: {get_operation_output: [wordpress, Standard, configure, VERSION]}
