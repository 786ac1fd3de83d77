<!-- For ClickHouse's folder config.d. -->
<clickhouse>
  <!-- A question's filter values can be personal, and each of these can hold a query's text, if only that of a failed one. -->
  <logger replace="replace"><level>none</level></logger>
  <query_log remove="remove"/>
  <query_thread_log remove="remove"/>
  <query_views_log remove="remove"/>
  <text_log remove="remove"/>
  <error_log remove="remove"/>
  <crash_log remove="remove"/>
  <opentelemetry_span_log remove="remove"/>
  <processors_profile_log remove="remove"/>
  <send_crash_reports><enabled>false</enabled></send_crash_reports>

  <!-- A dropped table's rows leave the disk at once. -->
  <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
</clickhouse>
